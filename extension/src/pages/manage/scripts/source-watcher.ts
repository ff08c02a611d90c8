// Polls a file or a development server while this page is open, and saves the script whenever its source changes.
import { signal } from "@preact/signals";
import { core } from "../../../protocol/page";
import { FieldError, getErrorMessage } from "../../../ui";
import { decodeTextFile } from "../../../ui/text-files";
import { t } from "./i18n";

const POLL_INTERVAL_MS = 1000;

interface SourceWatcher {
  name: string;
  error?: string;
  stop(): void;
}

const watchers = signal<Readonly<Record<string, SourceWatcher | undefined>>>({});

export const getWatcher = (id: string): SourceWatcher | undefined => watchers.value[id];

function watchSource(id: string, name: string, readSource: () => Promise<string>): void {
  let isStopped = false;
  const editSessionId = crypto.randomUUID();
  let savedSource: string | undefined;

  function publishWatcher(watcher: SourceWatcher | undefined) {
    watchers.value = { ...watchers.value, [id]: watcher };
  }

  function stop() {
    isStopped = true;
    publishWatcher(undefined);
  }

  async function syncSource() {
    const source = await readSource();
    if (source === savedSource || isStopped) return;
    const { script, settings, source: previousSource } = await core.call("scripts.get", { id });
    await core.call("scripts.save", {
      source,
      base: { id, updatetime: script.updatetime },
      editSessionId,
    });
    savedSource = source;
    // A save resolves after the browser has registered the new source.
    if (settings.reloadsTabs && source !== previousSource) await core.call("scripts.reloadTabs", { id });
  }

  async function pollSource() {
    const error = await syncSource().then(() => undefined, getErrorMessage);
    if (isStopped) return;
    if (error !== getWatcher(id)?.error) publishWatcher({ name, error, stop });
    setTimeout(pollSource, POLL_INTERVAL_MS);
  }

  publishWatcher({ name, stop });
  pollSource();
}

/** A watched source gets every grant that it declares without review, so the URL must be local. */
export async function watchUrl(id: string, rawInput: string): Promise<void> {
  const url = URL.parse(/^\w+:\/\//.test(rawInput.trim()) ? rawInput : `http://${rawInput.trim()}`);
  if (!url || !(await core.call("scripts.isLocal", { url: url.href }, { repeat: true }))) {
    throw new FieldError("url", t("scriptFollowNotLocal"));
  }
  const readSource = async () => {
    const source = await core.call("scripts.download", { url: url.href });
    if (source === null) throw new Error(t("scriptFollowIsPage"));
    return source;
  };
  await readSource();
  watchSource(id, url.href, readSource);
}

/** Firefox has no `showOpenFilePicker`, so a page cannot get a persistent file handle. */
const filePickerWindow = window as { showOpenFilePicker?: () => Promise<[FileSystemFileHandle]> };

export const canWatchFiles = (): boolean => filePickerWindow.showOpenFilePicker !== undefined;

export async function watchFile(id: string): Promise<void> {
  // The picker rejects when the user cancels.
  const [handle] = (await filePickerWindow.showOpenFilePicker?.().catch(() => undefined)) ?? [];
  if (!handle) return;
  // Decoding is a call to the core, so an unchanged file is not decoded again.
  let decoded: { version: string; source: string } | undefined;
  watchSource(id, handle.name, async () => {
    const file = await handle.getFile();
    const version = `${file.lastModified} ${file.size}`;
    if (decoded?.version !== version) decoded = { version, source: await decodeTextFile(file) };
    return decoded.source;
  });
}
