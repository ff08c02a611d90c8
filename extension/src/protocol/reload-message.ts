/** The error message of a call from a page that was open while the extension was reloaded or disabled. */
export const RELOAD_MESSAGE = "Margay was updated or switched off. Reload the page.";
