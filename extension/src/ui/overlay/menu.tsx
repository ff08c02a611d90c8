import { Ellipsis, type LucideIcon } from "lucide-preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { joinClasses } from "../classes";
import { moveFocus } from "../controls/arrow-keys";
import { IconButton } from "../controls/button";
import { showErrorToast } from "./toasts";
import "./overlay.css";

const MENU_GAP_PX = 4;

export interface MenuItem {
  label: string;
  icon?: LucideIcon;
  danger?: boolean;
  /** May be async: a rejection becomes a toast. */
  onSelect: () => unknown;
}

interface MenuProps {
  label: string;
  /** A `false` is skipped, so that an item can be conditional. */
  items: readonly (MenuItem | false)[];
}

/** Positions `menu` below `button`, or above it if there is not enough space, and always within the viewport. */
function positionMenu(menu: HTMLElement, button: HTMLElement) {
  const { top, right, bottom } = button.getBoundingClientRect();
  const fitsBelow = bottom + MENU_GAP_PX + menu.offsetHeight <= innerHeight;
  menu.style.top = `${Math.max(MENU_GAP_PX, fitsBelow ? bottom + MENU_GAP_PX : top - MENU_GAP_PX - menu.offsetHeight)}px`;
  menu.style.left = `${Math.max(MENU_GAP_PX, right - menu.offsetWidth)}px`;
}

export function Menu({ label, items }: MenuProps) {
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const menu = useRef<HTMLDivElement>(null);
  const [isOpen, setOpen] = useState(false);
  const closeMenu = () => menu.current?.hidePopover();

  useLayoutEffect(() => {
    if (!isOpen || !menu.current || !button.current) return;
    positionMenu(menu.current, button.current);
    menu.current.querySelector<HTMLElement>("button")?.focus();
  }, [isOpen]);

  async function selectItem(item: MenuItem) {
    closeMenu();
    await item.onSelect();
  }

  return (
    <>
      <IconButton
        ref={button}
        icon={Ellipsis}
        label={label}
        popovertarget={id}
        aria-haspopup="menu"
        aria-expanded={isOpen}
      />
      <div
        ref={menu}
        id={id}
        class="menu"
        popover="auto"
        role="menu"
        aria-label={label}
        onToggle={(event) => setOpen(event.newState === "open")}
        onKeyDown={(event) => (event.key === "Tab" ? closeMenu() : moveFocus(event, "vertical"))}
      >
        {isOpen &&
          items.map(
            (item) =>
              item && (
                <button
                  key={item.label}
                  type="button"
                  role="menuitem"
                  class={joinClasses(item.danger && "menu-danger")}
                  tabIndex={-1}
                  onClick={() => selectItem(item).catch(showErrorToast)}
                >
                  {item.icon && <item.icon />}
                  {item.label}
                </button>
              ),
          )}
      </div>
    </>
  );
}
