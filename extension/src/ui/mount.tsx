import { type ComponentChild, render } from "preact";
import { loadCoreMessages } from "./core-messages";
import { locale } from "./i18n";
import { QueuedDialog } from "./overlay/dialog-queue";
import { Toasts } from "./overlay/toasts";

/** Renders `page` into the document body, with the dialog and toast containers. Every `main.tsx` calls it. */
export function mountPage(page: ComponentChild, title = "Margay"): void {
  document.documentElement.lang = locale;
  document.title = title;
  document.head.append(Object.assign(document.createElement("link"), { rel: "icon", href: "/icons/logo.svg" }));
  const renderPage = () =>
    render(
      <>
        {page}
        <QueuedDialog />
        <Toasts />
      </>,
      document.body,
    );
  const pendingLoad = loadCoreMessages();
  if (pendingLoad) void pendingLoad.finally(renderPage);
  else renderPage();
}
