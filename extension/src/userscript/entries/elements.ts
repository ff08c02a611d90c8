// Creates elements for a page-world script's `GM_addElement` in the shared user-script world, where the page's CSP does
// not apply.
import { serveElements } from "../session/elements";

/** A parameter of the wrapper function that the core generates for this bundle. */
declare const elementEvent: string;

serveElements(document.fonts, elementEvent);
