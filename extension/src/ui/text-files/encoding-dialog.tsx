import { useMemo, useState } from "preact/hooks";
import { Button } from "../controls/button";
import { Select } from "../form/inputs";
import { locale, t as tCommon } from "../i18n";
import { Banner } from "../layout/banner";
import { Dialog } from "../overlay/dialog";
import { showDialog } from "../overlay/dialog-queue";
import { t } from "./i18n";
import "./encoding-dialog.css";

/** The label of each encoding, its display name, and the language that it is mostly used for. */
const ENCODINGS = [
  ["windows-1252", "Windows-1252, ISO 8859-1", "encodingWestern"],
  ["gb18030", "GBK, GB18030", "zh-Hans"],
  ["big5", "Big5", "zh-Hant"],
  ["shift_jis", "Shift JIS", "ja"],
  ["euc-jp", "EUC-JP", "ja"],
  ["euc-kr", "EUC-KR", "ko"],
  ["windows-1250", "Windows-1250", "encodingCentral"],
  ["iso-8859-2", "ISO 8859-2", "encodingCentral"],
  ["iso-8859-15", "ISO 8859-15", "encodingWestern"],
  ["macintosh", "Mac Roman", "encodingWestern"],
  ["windows-1251", "Windows-1251", "ru"],
  ["koi8-r", "KOI8-R", "ru"],
  ["ibm866", "DOS 866", "ru"],
  ["windows-1253", "Windows-1253", "el"],
  ["windows-1254", "Windows-1254", "tr"],
  ["windows-1255", "Windows-1255", "he"],
  ["windows-1256", "Windows-1256", "ar"],
  ["windows-1257", "Windows-1257", "encodingBaltic"],
  ["windows-1258", "Windows-1258", "vi"],
  ["windows-874", "Windows-874", "th"],
  ["utf-16le", "UTF-16 LE", "encodingUnicode"],
  ["utf-16be", "UTF-16 BE", "encodingUnicode"],
] as const;
const PREVIEW_LINE_COUNT = 8;
const PREVIEW_LINE_LENGTH = 160;

function listOptions() {
  const languageNames = new Intl.DisplayNames(locale, { type: "language" });
  return ENCODINGS.map(([value, name, languageKey]) => {
    const language = languageKey.startsWith("encoding")
      ? t(languageKey as "encodingWestern")
      : languageNames.of(languageKey);
    return { value: value as string, label: `${language} (${name})` };
  });
}

/** The first lines that have a character outside ASCII, since only those differ between encodings. */
function createPreview(text: string): string {
  const nonAsciiLines = text
    .matchAll(new RegExp(`[\\t -~]{0,40}[^\\t-~].{0,${PREVIEW_LINE_LENGTH}}`, "gu"))
    .take(PREVIEW_LINE_COUNT)
    .map(([line]) => line)
    .toArray();
  return nonAsciiLines.join("\n") || text.slice(0, PREVIEW_LINE_COUNT * PREVIEW_LINE_LENGTH);
}

export interface EncodingRequest {
  /** Describes the input that could not be decoded. */
  description: string;
  bytes: Uint8Array;
}

/** The default selection, since files that are added together usually share an encoding. */
let lastEncoding = locale.startsWith("zh") ? "gb18030" : "windows-1252";

function EncodingDialog({ description, bytes, onClose }: EncodingRequest & { onClose: (encoding?: string) => void }) {
  const [encoding, setEncoding] = useState(lastEncoding);
  const text = useMemo(() => new TextDecoder(encoding).decode(bytes), [encoding, bytes]);
  const isInvalid = /[\0\ufffd]/.test(text);
  function confirmEncoding() {
    lastEncoding = encoding;
    onClose(encoding);
  }
  const actions = (
    <>
      <Button onClick={() => onClose()}>{tCommon("uiCancel")}</Button>
      <Button variant="primary" disabled={isInvalid} onClick={confirmEncoding}>
        {t("encodingUse")}
      </Button>
    </>
  );
  return (
    <Dialog title={t("encodingTitle")} actions={actions} onClose={() => onClose()}>
      <p class="encoding-description">{description}</p>
      <Select label={t("encodingLabel")} value={encoding} options={listOptions()} onChange={setEncoding} />
      <output class="encoding-preview mono pre-wrap" aria-label={t("encodingPreview")}>
        {createPreview(text)}
      </output>
      {isInvalid && <Banner tone="warning">{t("encodingInvalid")}</Banner>}
    </Dialog>
  );
}

/** Resolves with a label for `TextDecoder`, or with `undefined` if the user cancels. */
export function chooseEncoding(request: EncodingRequest): Promise<string | undefined> {
  return showDialog<string | undefined>((close) => <EncodingDialog {...request} onClose={close} />);
}
