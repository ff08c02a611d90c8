// Benchmarks of importing spreadsheets into the knowledge base.
import { write } from "hucre";
import { toDataUrl } from "../e2e/support/documents.mjs";

const collection = { space: "owner", kind: "document" };
const HEADER_ROW = ["Order", "Customer", "City", "Date", "Quantity", "Price", "Paid", "Note"];

function createRow(_, index) {
  const date = new Date(Date.UTC(2026, 0, 1 + (index % 365)));
  return [
    index,
    `Customer ${index % 997}`,
    `City ${index % 53}`,
    date,
    index % 9,
    index / 100,
    index % 2 === 0,
    "None",
  ];
}

export const cases = [
  {
    name: "Adding a spreadsheet of N rows and 8 columns to Knowledge",
    size: 2000,
    async run(margay, rowCount) {
      const sheets = [{ name: "Orders", rows: [HEADER_ROW, ...Array.from({ length: rowCount }, createRow)] }];
      const timings = {};
      for (const format of ["xlsx", "ods"]) {
        const content = toDataUrl(await write({ sheets, format }));
        const startTime = performance.now();
        await margay.call("knowledge.import", { collection, name: `orders.${format}`, content });
        timings[format] = performance.now() - startTime;
      }
      return timings;
    },
  },
];
