import { useEffect, useRef } from "preact/hooks";
import { Button } from "../controls/button";
import { t as tCommon } from "../i18n";
import { Banner } from "../layout/banner";
import { showUndoToast } from "../overlay/undo";
import { t } from "./i18n";
import type { EditConflict } from "./use-form";
import "./form.css";

/** Reports an edit conflict, and lets the user load the newer revision or overwrite it. */
export function ConflictBanner({ conflict }: { conflict: EditConflict }) {
  const element = useRef<HTMLDivElement>(null);
  // A form can be submitted with the keyboard while this banner's position is outside the viewport.
  useEffect(() => void element.current?.scrollIntoView({ block: "center" }), []);
  const actions = (
    <>
      <Button small onClick={() => showUndoToast({ message: tCommon("uiDiscarded"), revert: conflict.loadNewer() })}>
        {t("uiLoadNewer")}
      </Button>
      <Button small onClick={conflict.overwrite}>
        {tCommon("uiOverwrite")}
      </Button>
    </>
  );
  return (
    <div ref={element} class="form-conflict">
      <Banner tone="danger" title={t("uiConflict")} actions={actions}>
        {t("uiConflictHint")}
      </Banner>
    </div>
  );
}
