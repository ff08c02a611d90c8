// Child processes and temporary directories, cleaned up when this process exits or receives a termination signal.
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";

/** @type {Set<() => void>} */
const cleanups = new Set();

process.on("exit", () => {
  for (const cleanup of [...cleanups].reverse()) cleanup();
});
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

/** @param {string} label included in the directory's name */
export function createTemporaryDirectory(label) {
  const path = mkdtempSync(join(tmpdir(), `margay-${label}-`));
  const remove = () => {
    cleanups.delete(remove);
    rmSync(path, { recursive: true, force: true, maxRetries: 10 });
  };
  cleanups.add(remove);
  return { path, remove };
}

/**
 * Spawns `program` in a new process group, so that its descendants are killed with it.
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 */
export function startProcess(program, args, env) {
  const child = spawn(program, args, { env: { ...process.env, ...env }, detached: true });
  let output = "";
  let isRunning = true;
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      output = (output + text).slice(-20_000);
    });
  }
  const killGroup = () => {
    cleanups.delete(killGroup);
    try {
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    } catch {
      // The process group has already exited.
    }
  };
  cleanups.add(killGroup);
  child.on("error", (error) => {
    output += error.message;
  });
  child.on("exit", killGroup);
  const exited = new Promise((resolve) => child.on("close", resolve).on("exit", () => setTimeout(resolve, 100))).then(
    () => {
      isRunning = false;
    },
  );

  return {
    /**
     * Waits until stdout or stderr matches `pattern`, and returns the first capture group or else the whole match.
     * @param {RegExp} pattern
     */
    async waitForOutput(pattern, timeoutMs = 120_000) {
      for (const deadline = Date.now() + timeoutMs; isRunning && Date.now() < deadline;) {
        const match = pattern.exec(output);
        if (match) return match[1] ?? match[0];
        await new Promise((resolve) => setTimeout(resolve, 20));
      }
      killGroup();
      throw new Error(`${program} did not start. Its last output was:\n${output.slice(-2000)}`);
    },

    /** @param {"SIGTERM" | "SIGKILL"} signal */
    async stop(signal = "SIGKILL") {
      if (!isRunning) return;
      if (signal === "SIGKILL") killGroup();
      else child.kill(signal);
      await exited;
    },
  };
}
