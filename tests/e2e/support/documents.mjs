// Builds minimal PDF and DOCX files, so that a test's source shows their content.
import { strToU8, zipSync } from "fflate";

const createPdfStream = (text) => `<< /Length ${text.length} >>\nstream\n${text}\nendstream`;

/** Each of `pages` is an ASCII line, or `{ hex }`: Chinese text in `encoding`, in a font that requires CMaps. */
export function createPdf(title, pages, encoding = "GBK-EUC-H") {
  const chineseFont = "/BaseFont /STSong-Light";
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, index) => `${6 + index * 2} 0 R`).join(" ")}] >>`,
    `<< /Title (${title}) >>`,
    "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    `<< /Type /Font /Subtype /Type0 ${chineseFont} /Encoding /${encoding} /DescendantFonts [<< /Type /Font
      /Subtype /CIDFontType0 ${chineseFont} /CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) /Supplement 2 >>
      /FontDescriptor << /Type /FontDescriptor /FontName /STSong-Light /Flags 6 >> >>] >>`,
    ...pages.flatMap((page, index) => [
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents ${7 + index * 2} 0 R
        /Resources << /Font << /L 4 0 R /C 5 0 R >> >> >>`,
      createPdfStream(`BT 50 700 Td ${page.hex ? `/C 12 Tf <${page.hex}>` : `/L 12 Tf (${page})`} Tj ET`),
    ]),
  ];
  let file = "%PDF-1.4\n";
  const offsets = objects.map((object, index) => {
    const offset = file.length;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
    return `${String(offset).padStart(10, "0")} 00000 n \n`;
  });
  const objectCount = objects.length + 1;
  const trailer = `trailer\n<< /Size ${objectCount} /Root 1 0 R /Info 3 0 R >>\nstartxref\n${file.length}\n%%EOF`;
  return Buffer.from(`${file}xref\n0 ${objectCount}\n0000000000 65535 f \n${offsets.join("")}${trailer}`);
}

/** `body` is WordprocessingML. It may reference the heading style "1" and the hyperlink relationship "site". */
export function createDocx(body, numbering = "", { styles = "", footnotes = "" } = {}) {
  const namespaces = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="urn:r"';
  const parts = {
    "word/document.xml": `<w:document ${namespaces}><w:body>${body}</w:body></w:document>`,
    "word/styles.xml": `<w:styles ${namespaces}><w:style w:styleId="1"><w:name w:val="heading 1"/></w:style>${styles}</w:styles>`,
    "word/footnotes.xml": `<w:footnotes ${namespaces}>${footnotes}</w:footnotes>`,
    "word/numbering.xml": `<w:numbering ${namespaces}>${numbering}</w:numbering>`,
    "word/_rels/document.xml.rels": '<Relationships><Relationship Id="site" Target="https://a.test/"/></Relationships>',
  };
  return Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)]))));
}

export const toDataUrl = (content, type = "") => `data:${type};base64,${Buffer.from(content).toString("base64")}`;
