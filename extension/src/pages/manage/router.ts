import { signal } from "@preact/signals";

/** A section's module has a component with these props as its default export. */
export interface SectionProps {
  /** The route segments after the section id: `["edit", "a/b"]` for `#/models/edit/a%2Fb`. */
  path: readonly string[];
}

function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    // A manually entered URL can contain invalid percent-encoding.
    return segment;
  }
}

const parseRoute = () => location.hash.slice(1).split("/").filter(Boolean).map(decodeSegment);

/** The segments of the URL fragment: the section id, then the section's path. */
export const route = signal<readonly string[]>(parseRoute());

addEventListener("hashchange", () => {
  route.value = parseRoute();
});

export function buildHref(...segments: string[]): string {
  return `#/${segments.map(encodeURIComponent).join("/")}`;
}

export function navigateTo(...segments: string[]): void {
  location.hash = buildHref(...segments);
}

/** Like `navigateTo`, but replaces the current history entry. */
export function redirectTo(...segments: string[]): void {
  location.replace(buildHref(...segments));
}
