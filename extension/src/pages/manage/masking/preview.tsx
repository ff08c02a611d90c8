import { useState } from "preact/hooks";
import type { MaskRules } from "../../../protocol/generated";
import { Banner, Card, getErrorMessage, TextArea, useCore } from "../../../ui";
import { t } from "./i18n";

export function MaskingPreview({ rules }: { rules: MaskRules }) {
  const [text, setText] = useState(t("maskSample"));
  const { data = "", error } = useCore("masking.preview", { rules, text });
  return (
    <Card title={t("maskTry")} description={t("maskTryHint")}>
      <div class="columns">
        <TextArea label={t("maskTryText")} value={text} onChange={setText} />
        <TextArea label={t("maskTryResult")} value={data} readOnly onChange={() => {}} />
      </div>
      {error !== undefined && <Banner tone="warning">{getErrorMessage(error)}</Banner>}
    </Card>
  );
}
