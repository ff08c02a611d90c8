// CPU time and disk writes of the browsers that this program has started, from Linux's /proc.
import { existsSync, readdirSync, readFileSync } from "node:fs";

const MS_PER_CLOCK_TICK = 10;

function readProcess(pid) {
  try {
    // The fields after the command name, which may contain spaces.
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ").map(Number);
    // Both counts include the children that the process has reaped, such as the renderers of closed tabs.
    const cpuMs = (fields[11] + fields[12] + fields[13] + fields[14]) * MS_PER_CLOCK_TICK;
    const writtenBytes = Number(/^write_bytes: (\d+)/m.exec(readFileSync(`/proc/${pid}/io`, "utf8"))[1]);
    return [{ pid: Number(pid), parentPid: fields[1], cpuMs, writtenBytes }];
  } catch {
    // The process has ended, or belongs to another user.
    return [];
  }
}

/** Returns `{ cpuMs, writtenBytes }` over all descendant processes. Both are NaN where there is no /proc. */
export function readResourceUsage() {
  if (!existsSync("/proc/self/io")) return { cpuMs: NaN, writtenBytes: NaN };
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const childrenByPid = Map.groupBy(pids.flatMap(readProcess), ({ parentPid }) => parentPid);
  const listDescendants = (pid) =>
    (childrenByPid.get(pid) ?? []).flatMap((child) => [child, ...listDescendants(child.pid)]);
  const descendants = listDescendants(process.pid);
  const sumField = (name) => descendants.reduce((sum, descendant) => sum + descendant[name], 0);
  return { cpuMs: sumField("cpuMs"), writtenBytes: sumField("writtenBytes") };
}

/** Returns the resource usage since the sample `start`, averaged over `runCount` runs. */
export function getUsageSince(start, runCount = 1) {
  const end = readResourceUsage();
  return {
    cpuMs: (end.cpuMs - start.cpuMs) / runCount,
    writtenBytes: (end.writtenBytes - start.writtenBytes) / runCount,
  };
}

/** Runs `measure`, which returns milliseconds, and returns `{ ms, cpuMs, writtenBytes }`. */
export async function measureWithUsage(measure, runCount = 1) {
  const start = readResourceUsage();
  const ms = await measure();
  return { ms, ...getUsageSince(start, runCount) };
}
