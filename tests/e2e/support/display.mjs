// A private X server, for Chromium UI that the DevTools protocol cannot control.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { startProcess } from "../../../extension/launcher/processes.mjs";
import { waitUntil } from "./wait.mjs";

export class VirtualDisplay {
  /** The environment variables that make a process use this display. */
  env;
  #process;

  async start() {
    this.#process = startProcess("Xvfb", ["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x900x24"]);
    this.env = { DISPLAY: `:${await this.#process.waitForOutput(/^(\d+)\n/m)}`, WAYLAND_DISPLAY: "" };
  }

  stop() {
    return this.#process?.stop("SIGTERM");
  }

  /** Right-clicks at screen coordinates `x`, `y`, and selects each of `labels` by typing its first letter. */
  async chooseContextMenuItem({ x, y }, labels) {
    let command = ["mousemove", x, y, "click", 3];
    for (const label of labels) {
      const windowCount = await this.#countWindows();
      await this.#runXdotool(...command);
      await waitUntil(async () => (await this.#countWindows()) > windowCount, {
        description: `the menu that contains "${label}"`,
      });
      command = ["key", label[0].toLowerCase()];
    }
    await this.#runXdotool(...command);
  }

  /** Counts the visible X windows. Each open menu is one window. */
  async #countWindows() {
    return (await this.#runXdotool("search", "--onlyvisible", "--name", "")).split("\n").length;
  }

  async #runXdotool(...args) {
    return (await promisify(execFile)("xdotool", args.map(String), { env: { ...process.env, ...this.env } })).stdout;
  }
}
