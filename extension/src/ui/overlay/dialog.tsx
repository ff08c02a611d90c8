import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { joinClasses } from "../classes";
import { IconButton } from "../controls/button";
import { t } from "../i18n";
import "./overlay.css";

interface DialogProps {
  title: string;
  /** Called on Escape or the close button. The caller must unmount the dialog. */
  onClose: () => void;
  wide?: boolean;
  /** The buttons, unless `children` is a `Form` with its own. */
  actions?: ComponentChildren;
  children: ComponentChildren;
}

/** A modal dialog that is open for as long as it is rendered. */
export function Dialog({ title, onClose, wide, actions, children }: DialogProps) {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();

  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    // Unlike removing the element, `close()` restores focus to the previously focused element.
    return () => dialog?.close();
  }, []);

  return (
    <dialog
      ref={element}
      class={joinClasses("dialog", wide && "dialog-wide")}
      aria-labelledby={titleId}
      onClose={({ currentTarget }) => currentTarget.isConnected && onClose()}
    >
      <div class="stack">
        <h2 id={titleId}>{title}</h2>
        {children}
        {actions && <div class="form-actions row">{actions}</div>}
      </div>
      <IconButton small class="dialog-close" icon={X} label={t("uiClose")} onClick={onClose} />
    </dialog>
  );
}
