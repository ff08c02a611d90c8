import DOMPurify from "dompurify";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import temml from "temml";
import "temml/dist/Temml-Local.css";
import { type ParsedFormula, parseFormula } from "./formula-syntax.ts";

/** The maximum length that a formula can specify, in em and in points. */
const MAX_SIZE: [number, number] = [20, 200];

/** Temml draws some strokes with empty spans. No allowed element or attribute can load anything or link anywhere. */
const SANITIZER_CONFIG = {
  USE_PROFILES: { mathMl: true },
  ADD_TAGS: ["span", "none"],
  ADD_ATTR: ["class", "style", "form", "linebreak"],
  FORBID_TAGS: ["mglyph"],
  FORBID_ATTR: ["href", "id"],
  RETURN_DOM_FRAGMENT: true as const,
};

/** Returns `undefined` if `tex` is not valid. */
function typesetFormula({ tex, isDisplay }: ParsedFormula): DocumentFragment | undefined {
  try {
    // In TeX a percent sign starts a comment, which would hide the rest of `50% of x`.
    const escaped = tex.replace(/(?<!\\)%/g, "\\%");
    const options = { displayMode: isDisplay, throwOnError: true, trust: false, maxSize: MAX_SIZE };
    return DOMPurify.sanitize(temml.renderToString(escaped, options), SANITIZER_CONFIG) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Renders `source` as MathML, or as plain text if it is incomplete or invalid. */
export default function Formula({ source }: { source: string }) {
  const container = useRef<HTMLSpanElement>(null);
  const formula = useMemo(() => parseFormula(source), [source]);
  const mathml = useMemo(() => formula && typesetFormula(formula), [formula]);
  useLayoutEffect(() => mathml && container.current?.replaceChildren(mathml), [mathml]);
  if (!mathml) return <span class="pre-wrap">{source}</span>;
  // A display formula can scroll, so it must be focusable.
  const layoutProps = formula?.isDisplay ? { class: "formula formula-display", tabIndex: 0 } : { class: "formula" };
  return <span key="mathml" ref={container} {...layoutProps} />;
}
