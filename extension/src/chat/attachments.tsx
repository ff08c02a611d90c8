import { CodeXml, File as FileIcon, Globe, type LucideIcon, TextSelect, X } from "lucide-preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { readFile } from "../protocol/files";
import type { Attachment, PageContext } from "../protocol/generated";
import { core } from "../protocol/page";
import { Dialog, downloadFile, IconButton, showErrorToast, useAsync } from "../ui";
import { t } from "./i18n";
import { LongText } from "./long-text";
import { PART_LABELS } from "./page-context";

export const PART_ICONS = { text: Globe, selection: TextSelect, outline: CodeXml };

interface ChipProps {
  icon: LucideIcon;
  label: string;
  /** The URL of a thumbnail that replaces `icon`. */
  image?: string;
  onOpen: () => unknown;
  onRemove?: () => void;
}

function Chip({ icon: Icon, label, image, onOpen, onRemove }: ChipProps) {
  return (
    <span class="chat-chip">
      <button type="button" title={label} onClick={onOpen}>
        {image ? <img src={image} alt="" /> : <Icon />}
        <span class="truncate">{label}</span>
      </button>
      {onRemove && <IconButton small icon={X} label={t("chatRemove", label)} onClick={onRemove} />}
    </span>
  );
}

/** Excludes SVG, whose scripts would run with the extension's privileges if it were opened in a tab. */
const isRasterImage = (mimeType: string) => /^image\/(png|jpeg|gif|webp|avif)$/.test(mimeType);

function useImageUrl(blob: Blob | undefined): string | undefined {
  const url = useMemo(() => (blob && isRasterImage(blob.type) ? URL.createObjectURL(blob) : undefined), [blob]);
  useEffect(() => () => url && URL.revokeObjectURL(url), [url]);
  return url;
}

export function DraftFile({ file, onRemove }: { file: File; onRemove: () => void }) {
  const saveAttachment = () => downloadFile(file.name, file, file.type);
  return (
    <Chip icon={FileIcon} label={file.name} image={useImageUrl(file)} onOpen={saveAttachment} onRemove={onRemove} />
  );
}

export function StoredFile({ owner, file }: { owner: string; file: Attachment }) {
  const { attachmentId: id, mimeType, name = id } = file;
  const readBlob = async () => (await readFile(core, "files.readAttachment", { id }, { as: owner })).data;
  const imageUrl = useImageUrl(useAsync(async () => (isRasterImage(mimeType) ? readBlob() : undefined), [id]).data);
  const saveAttachment = () => readBlob().then((blob) => downloadFile(name, blob, blob.type), showErrorToast);
  if (!imageUrl) return <Chip icon={FileIcon} label={name} onOpen={saveAttachment} />;
  return (
    <button type="button" class="chat-picture" title={name} onClick={saveAttachment}>
      <img src={imageUrl} alt={name} />
    </button>
  );
}

export const getContextLabel = ({ part, title, url, text }: PageContext) =>
  t(PART_LABELS[part], part === "selection" ? text.slice(0, 60) : title || url);

/** A chip that opens a dialog with the exact text that is sent to the model. */
export function ContextChip({ context, onRemove }: { context: PageContext; onRemove?: () => void }) {
  const [isOpen, setIsOpen] = useState(false);
  const { part, title, url, text } = context;
  const label = getContextLabel(context);
  return (
    <>
      <Chip icon={PART_ICONS[part]} label={label} onOpen={() => setIsOpen(true)} onRemove={onRemove} />
      {isOpen && (
        <Dialog wide title={title || url} onClose={() => setIsOpen(false)}>
          <p class="muted small">{url}</p>
          <LongText text={text}>{(visibleText) => <p class="pre-wrap">{visibleText}</p>}</LongText>
        </Dialog>
      )}
    </>
  );
}
