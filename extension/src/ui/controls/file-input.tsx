import { Upload } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { joinClasses } from "../classes";
import { t } from "../i18n";
import { showErrorToast } from "../overlay/toasts";
import { Button, type ButtonProps } from "./button";

interface FileInputProps {
  accept?: string;
  multiple?: boolean;
  /** Receives at least one file. If it returns a promise, a rejection is displayed as a toast. */
  onFiles: (files: [File, ...File[]]) => unknown;
}

function useFileHandler({ multiple, onFiles }: FileInputProps) {
  const [busy, setBusy] = useState(false);
  async function handleFiles([firstFile, ...otherFiles]: File[]) {
    if (!firstFile) return;
    setBusy(true);
    try {
      await onFiles(multiple ? [firstFile, ...otherFiles] : [firstFile]);
    } catch (error) {
      showErrorToast(error);
    }
    setBusy(false);
  }
  return { busy, handleFiles };
}

export function FileButton({
  accept,
  multiple,
  onFiles,
  ...buttonProps
}: FileInputProps & Omit<ButtonProps, "onClick">) {
  const input = useRef<HTMLInputElement>(null);
  const { busy, handleFiles } = useFileHandler({ multiple, onFiles });
  return (
    <>
      <Button icon={Upload} {...buttonProps} busy={busy || buttonProps.busy} onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        hidden
        accept={accept}
        multiple={multiple}
        onChange={({ currentTarget }) => {
          handleFiles([...(currentTarget.files ?? [])]);
          // Otherwise choosing the same file again would fire no event.
          currentTarget.value = "";
        }}
      />
    </>
  );
}

/** A drop zone with a file picker button. `children` describes the accepted files. */
export function FileDrop({ children, ...inputProps }: FileInputProps & { children: ComponentChildren }) {
  const [isDragOver, setDragOver] = useState(false);
  const { busy, handleFiles } = useFileHandler(inputProps);
  return (
    <fieldset
      class={joinClasses("file-drop", isDragOver && "file-drop-over")}
      onDragOver={(event) => {
        event.preventDefault();
        setDragOver(true);
      }}
      onDragLeave={() => setDragOver(false)}
      onDrop={(event) => {
        event.preventDefault();
        setDragOver(false);
        handleFiles([...(event.dataTransfer?.files ?? [])]);
      }}
    >
      <p class="muted">{children}</p>
      <FileButton {...inputProps} busy={busy}>
        {t("uiChooseFile")}
      </FileButton>
    </fieldset>
  );
}
