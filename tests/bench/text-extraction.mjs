// Benchmarks of `CAT.agent.document.extractText`, timed inside the userscript.
import { createDocx, createPdf } from "../e2e/support/documents.mjs";
import { timeInScript } from "./timing.mjs";

async function prepareExtractions(urls) {
  const operations = {};
  for (const [format, url] of Object.entries(urls)) {
    const blob = await (await fetch(url)).blob();
    operations[format] = () => CAT.agent.document.extractText(blob);
  }
  return operations;
}

export const cases = [
  {
    name: "`extractText` of a document with N pages or paragraphs",
    size: 50,
    run(margay, length) {
      const lines = Array.from({ length }, (_, index) => `This is line ${index} of the report.`);
      const paragraphs = lines.map((line) => `<w:p><w:r><w:t>${line}</w:t></w:r></w:p>`);
      const urls = {
        PDF: margay.site.route("/report.pdf", { body: createPdf("Report", lines) }),
        DOCX: margay.site.route("/report.docx", { body: createDocx(paragraphs.join("")) }),
      };
      return timeInScript(margay, prepareExtractions, urls, { meta: ["@grant CAT.agent.document"] });
    },
  },
];
