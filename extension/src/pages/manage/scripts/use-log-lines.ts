import { useEffect, useState } from "preact/hooks";
import type { ScriptLogBatch, ScriptLogLine } from "../../../protocol/generated";
import { core } from "../../../protocol/page";

const MAX_LINE_COUNT = 1_000;

export interface LogLine extends ScriptLogLine {
  key: string;
}

/** Receives the log lines of the script `id`, oldest first, for as long as the component is mounted. */
export function useLogLines(id: string) {
  const [lines, setLines] = useState<LogLine[]>([]);
  const [error, setError] = useState<unknown>();
  const [attemptCount, setAttemptCount] = useState(0);

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;

    function appendBatch({ sessionId, lines: batchLines }: ScriptLogBatch) {
      const newLines = batchLines.map((line) => ({ ...line, key: `${sessionId}:${line.sequence}` }));
      setLines((previousLines) => {
        // A page sends its lines again after it reconnects.
        const linesByKey = new Map([...previousLines, ...newLines].map((line) => [line.key, line]));
        return [...linesByKey.values()].sort((a, b) => a.timestamp - b.timestamp).slice(-MAX_LINE_COUNT);
      });
    }

    setError(undefined);
    core
      .call("scripts.watchLog", { id }, { signal, repeat: true, onEvent: appendBatch })
      .catch((reason) => signal.aborted || setError(reason));
    return () => controller.abort();
  }, [id, attemptCount]);

  async function clearLog() {
    await core.call("scripts.clearLog", { id });
    setLines([]);
  }

  return { lines, error, clearLog, retryWatch: () => setAttemptCount((count) => count + 1) };
}
