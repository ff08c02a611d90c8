import type { WebSearchResult } from "../protocol/generated";

/** Parses DuckDuckGo's HTML results page, because it has no API for web results. */
export async function readDuckDuckGo({ html }: { html: string }): Promise<WebSearchResult[]> {
  const page = new DOMParser().parseFromString(html, "text/html");
  return [...page.querySelectorAll(".result:not(.result--ad)")].flatMap((result) => {
    const getText = (selector: string) => result.querySelector(selector)?.textContent.replace(/\s+/g, " ").trim() ?? "";
    const href = result.querySelector(".result__a")?.getAttribute("href");
    const link = href && URL.parse(href, "https://duckduckgo.com");
    if (!link) return [];
    // Links point to a redirector, whose `uddg` parameter is the target URL.
    return {
      title: getText(".result__a"),
      url: link.searchParams.get("uddg") ?? link.href,
      snippet: getText(".result__snippet"),
    };
  });
}
