import { LoaderCircle, type LucideIcon } from "lucide-preact";
import type { ComponentChildren, ComponentProps } from "preact";
import { useState } from "preact/hooks";
import { joinClasses } from "../classes";
import { showErrorToast } from "../overlay/toasts";
import "./controls.css";

interface ButtonAppearance {
  variant?: "primary" | "secondary" | "ghost" | "danger";
  small?: boolean;
  icon?: LucideIcon;
  class?: string;
  children?: ComponentChildren;
}

export interface ButtonProps
  extends ButtonAppearance,
    Omit<ComponentProps<"button">, keyof ButtonAppearance | "onClick"> {
  busy?: boolean;
  /** If this returns a promise, the button is busy until it settles, and a rejection becomes a toast. */
  onClick?: (event: MouseEvent) => unknown;
}

const getButtonClass = ({ variant = "secondary", small, class: extraClass }: ButtonAppearance) =>
  joinClasses("button", `button-${variant}`, small && "button-small", extraClass);

export function Button({
  variant,
  small,
  icon: Icon,
  class: extraClass,
  busy,
  onClick,
  children,
  ...rest
}: ButtonProps) {
  const [isRunning, setRunning] = useState(false);
  const isBusy = busy || isRunning;

  function handleClick(event: MouseEvent) {
    // A busy button is not `disabled`, because a disabled element loses keyboard focus.
    if (isBusy) return event.preventDefault();
    const result = onClick?.(event);
    if (result instanceof Promise) {
      setRunning(true);
      result.catch(showErrorToast).finally(() => setRunning(false));
    }
  }

  return (
    <button
      type="button"
      {...rest}
      class={getButtonClass({ variant, small, class: extraClass })}
      aria-disabled={isBusy || undefined}
      onClick={handleClick}
    >
      {isBusy ? <LoaderCircle class="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export interface IconButtonProps extends Omit<ButtonProps, "children"> {
  icon: LucideIcon;
  /** The tooltip and accessible name. */
  label: string;
}

export function IconButton({ label, class: extraClass, ...rest }: IconButtonProps) {
  return (
    <Button variant="ghost" {...rest} class={joinClasses("button-icon", extraClass)} aria-label={label} title={label} />
  );
}

interface LinkButtonProps extends ButtonAppearance {
  href: string;
  newTab?: boolean;
  onClick?: () => void;
}

export function LinkButton({ href, newTab, onClick, icon: Icon, children, ...appearance }: LinkButtonProps) {
  return (
    <a
      class={getButtonClass(appearance)}
      href={href}
      target={newTab ? "_blank" : undefined}
      rel="noreferrer"
      onClick={onClick}
    >
      {Icon && <Icon />}
      {children}
    </a>
  );
}
