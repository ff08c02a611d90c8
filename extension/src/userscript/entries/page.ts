// Injected into the page's world before each page-world script. Firefox runs it once for each registration.
import { installPageWorld } from "../sandbox/page-world";

/**
 * A same-origin parent or opener may have replaced any built-in, or put this name on a prototype. Only the runtime's
 * own property cannot be deleted.
 */
function isInstalled(): boolean {
  try {
    return !delete (document as { margayRun?: unknown }).margayRun;
  } catch {
    return true;
  }
}

if (!isInstalled()) installPageWorld();
