import type { Client } from "../../protocol/client";
import type { DomAction, DomOptions } from "../../protocol/generated";

export function createDomApi(client: Client): CAT.DomApi {
  const runAction = <T>(action: DomAction, options?: DomOptions) =>
    client.call("dom.run", { action, options: options ?? {} }) as Promise<T>;
  return {
    listTabs: (options) => runAction("listTabs", options),
    navigate: (url, options) => runAction({ navigate: url }, options),
    readPage: (options) => runAction("readPage", options),
    screenshot: (options) => runAction("screenshot", options),
    click: (selector, options) => runAction({ click: selector }, options),
    fill: (selector, value, options) => runAction({ fill: [selector, String(value)] }, options),
    scroll: (direction, options) => runAction({ scroll: direction }, options),
    waitFor: (selector, options) => runAction({ waitFor: selector }, options),
    executeScript: (code, options) => runAction({ executeScript: code }, options),
    startMonitor: (tabId) => runAction("startMonitor", { tabId }),
    peekMonitor: (tabId) => runAction("peekMonitor", { tabId }),
    stopMonitor: (tabId) => runAction("stopMonitor", { tabId }),
  };
}
