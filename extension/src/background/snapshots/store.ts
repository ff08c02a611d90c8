export interface SnapshotOptions {
  /** The snapshot's name, a slash and a secret token. */
  path: string;
  /** The match patterns of the pages that may read it. */
  matches: string[];
  /** A page is about to read it, so it is worth publishing for a few seconds. */
  isRequested: boolean;
}

/** The core makes one call at a time. */
export interface SnapshotStore {
  /** Called when the browser starts or the extension is installed. */
  initialize?(): Promise<void>;
  /** Replaces the snapshot of the same name. Returns its lifetime in milliseconds, or null if it does not expire. */
  publish(options: SnapshotOptions, text: string): Promise<number | null>;
  /** Removes the snapshots in `names`, or all snapshots. Returns the names of those that existed. */
  remove(names?: string[]): Promise<string[]>;
}

export const getSnapshotName = (path: string): string => path.split("/")[0] as string;
