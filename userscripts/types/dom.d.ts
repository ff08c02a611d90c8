declare namespace CAT {
  interface Agent {
    dom: DomApi;
  }

  interface InTab {
    /** By default, the page or frame that the script runs in. */
    tabId?: number;
  }

  /** Needs no prompt on the sites that the script matches. On other sites, it prompts the user first. */
  interface DomApi {
    /** The tabs that the script may use. `all` prompts the user for permission to list the others too. */
    listTabs(options?: { all?: boolean }): Promise<TabInfo[]>;
    /** Opens a new tab, unless `tabId` is given. */
    navigate(
      url: string,
      options?: { tabId?: number; waitUntil?: boolean; timeout?: number },
    ): Promise<{ tabId: number; url: string; title: string }>;
    /** The HTML without scripts, styles and SVG. */
    readPage(
      options?: InTab & { selector?: string; maxLength?: number; removeTags?: string[] },
    ): Promise<{ title: string; url: string; html: string; truncated: boolean; totalLength: number }>;
    /** A JPEG of at most 20 screens. The tab comes to the front while it is taken. */
    screenshot(
      options?: InTab & { quality?: number; fullPage?: boolean; selector?: string; saveTo?: string },
    ): Promise<{ dataUrl: string; path?: string; size?: number }>;
    /** `trusted` dispatches the full sequence of pointer and mouse events, but their `isTrusted` is false. */
    click(
      selector: string,
      options?: InTab & { trusted?: boolean },
    ): Promise<{ success: true; navigated: boolean; url: string | null; newTab: boolean }>;
    /** `trusted` types through the browser's editing commands, so the input events are real. */
    fill(selector: string, value: string, options?: InTab & { trusted?: boolean }): Promise<{ success: true }>;
    scroll(
      direction: "up" | "down" | "top" | "bottom",
      options?: InTab & { selector?: string },
    ): Promise<{ scrollTop: number; scrollHeight: number; clientHeight: number; atBottom: boolean }>;
    waitFor(
      selector: string,
      options?: InTab & { timeout?: number },
    ): Promise<{ found: boolean; element?: ElementInfo }>;
    /** `code` is the body of an async function. Its return value is serialised as JSON. */
    executeScript(code: string, options?: InTab & { world?: "MAIN" | "ISOLATED" }): Promise<unknown>;
    /** Until `stopMonitor`, records added elements, and records and dismisses dialogs. */
    startMonitor(tabId?: number): Promise<null>;
    peekMonitor(tabId?: number): Promise<{ hasChanges: boolean; dialogCount: number; nodeCount: number }>;
    stopMonitor(tabId?: number): Promise<{
      dialogs: { type: string; message: string }[];
      addedNodes: { tag: string; id?: string; class?: string; role?: string; text: string }[];
    }>;
  }

  interface TabInfo {
    tabId: number;
    url: string;
    title: string;
    active: boolean;
    windowId: number;
    discarded: boolean;
  }

  interface ElementInfo {
    selector: string;
    tag: string;
    text: string;
    role?: string;
    type?: string;
    visible: boolean;
  }
}
