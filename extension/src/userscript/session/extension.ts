const extensionId = globalThis.chrome?.runtime?.id;

/** Chromium leaves a reloaded or disabled extension's scripts running, and removes their `runtime.id`. */
export const isExtensionRunning = (): boolean => globalThis.chrome?.runtime?.id === extensionId;
