import type { ComponentChildren } from "preact";
import { Button, LinkButton } from "../controls/button";
import { t } from "../i18n";
import { showUndoToast } from "../overlay/undo";
import type { FormState } from "./use-form";

export function SaveButton({ busy }: { busy: boolean }) {
  return (
    <Button type="submit" variant="primary" busy={busy}>
      {t("uiSave")}
    </Button>
  );
}

interface SaveActionsProps<Values> {
  form: FormState<Values>;
  /** The URL that Cancel navigates to, or a function that closes the form's dialog. */
  cancelTarget?: string | (() => void);
}

/** The Save button, then `children`, then the Cancel or Discard button. */
export function SaveActions<Values>({
  children,
  ...props
}: SaveActionsProps<Values> & { children?: ComponentChildren }) {
  return (
    <>
      <SaveButton busy={props.form.isBusy} />
      {children}
      <DiscardButton {...props} />
    </>
  );
}

export function DiscardButton<Values>({ form, cancelTarget }: SaveActionsProps<Values>) {
  if (typeof cancelTarget === "string") {
    return (
      <LinkButton variant="ghost" href={cancelTarget} onClick={() => void form.discard()}>
        {t("uiCancel")}
      </LinkButton>
    );
  }
  function discardChanges() {
    const revert = form.discard();
    if (typeof cancelTarget === "function") cancelTarget();
    else showUndoToast({ message: t("uiDiscarded"), revert });
  }
  if (!cancelTarget && !form.hasUnsavedDraft) return null;
  return (
    <Button variant="ghost" onClick={discardChanges}>
      {t(cancelTarget ? "uiCancel" : "uiDiscard")}
    </Button>
  );
}
