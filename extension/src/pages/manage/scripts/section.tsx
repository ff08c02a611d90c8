import { createLazyComponent } from "../../../ui";
import type { SectionProps } from "../router";
import { ScriptList } from "./script-list";
import "./scripts.css";

// Loaded lazily, because it imports CodeMirror.
const ScriptPage = createLazyComponent(() => import("./script-page"));

/** Routes: `#/scripts`, `#/scripts/new` and `#/scripts/edit/ID/TAB/LINE`. */
export default function ScriptsSection({ path: [view, id, tab, line] }: SectionProps) {
  if (view === "new") return <ScriptPage key="new" />;
  if (view === "edit" && id) return <ScriptPage key={id} id={id} tab={tab} line={Number(line) || undefined} />;
  return <ScriptList />;
}
