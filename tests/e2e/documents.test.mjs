import assert from "node:assert/strict";
import { test } from "node:test";
import { zipSync } from "fflate";
import { createDocx, createPdf, toDataUrl } from "./support/documents.mjs";
import { BOTH_BROWSERS, suite, waitUntil } from "./support/index.mjs";
import { queueToolCalls, runToolTurn } from "./support/tools.mjs";

const collection = { space: "owner", kind: "document" };
/** "中文文档" */
const GBK_HEX = "d6d0cec4cec4b5b5";
const createGbkBuffer = (prefix, suffix = "") =>
  Buffer.concat([Buffer.from(prefix), Buffer.from(GBK_HEX, "hex"), Buffer.from(suffix)]);

suite("reading documents", BOTH_BROWSERS, (margay, browser) => {
  async function importDocument(name, content) {
    const { title } = await margay.call("knowledge.import", { collection, name, content: toDataUrl(content) });
    const text = await margay.call("knowledge.read", { collection, name });
    await margay.call("knowledge.remove", { collection, name });
    return { title, text };
  }

  test("a PDF is converted to its title and per-page text, including Chinese", async () => {
    assert.equal((await importDocument("b.pdf", createPdf("B", [{ hex: "4F60597D" }], "UniGB-UCS2-H"))).text, "你好");
    const { title, text } = await importDocument(
      "a.PDF",
      createPdf("Handbook", ["Refunds take a week.", { hex: GBK_HEX }]),
    );
    assert.deepEqual([title, text], ["Handbook", "## Page 1\n\nRefunds take a week.\n\n## Page 2\n\n中文文档"]);
  });

  test("a Word file keeps headings, lists, links and tables, but not deleted text", async () => {
    const formatRun = (text) => `<w:r><w:t>${text}</w:t></w:r>`;
    const formatRow = (...cells) =>
      `<w:tr>${cells.map((cell) => `<w:tc><w:p>${formatRun(cell)}</w:p></w:tc>`).join("")}</w:tr>`;
    const body = `<w:p><w:pPr><w:pStyle w:val="1"/></w:pPr>${formatRun("标题")}</w:p>
      <w:p><w:pPr><w:numPr/></w:pPr>${formatRun("Re")}${formatRun("ad ")}<w:del>${formatRun("no")}</w:del>
        <w:hyperlink r:id="site">${formatRun("this &lt;b&gt;")}</w:hyperlink></w:p>
      <w:tbl>${formatRow("a", "b")}${formatRow("1", "2|3")}</w:tbl>`;
    const { title, text } = await importDocument("notes.docx", createDocx(body));
    assert.equal(title, "notes.docx");
    assert.equal(text, "# 标题\n\n- Read [this <b>](https://a.test/)\n\n| a | b |\n| --- | --- |\n| 1 | 2\\|3 |");
  });

  test("a Word file's hidden text and ruby annotations are omitted", async () => {
    const formatRun = (text, format = "") => `<w:r><w:rPr>${format}</w:rPr><w:t>${text}</w:t></w:r>`;
    const formatParagraph = (content, format = "") => `<w:p><w:pPr>${format}</w:pPr>${content}</w:p>`;
    const formatReference = (id, format = "") =>
      `<w:r><w:rPr>${format}</w:rPr><w:footnoteReference w:id="${id}"/></w:r>`;
    const [hidden, visible] = ["<w:vanish/>", '<w:vanish w:val="0"/>'];
    const [characterStyle, paragraphStyle] = ['<w:rStyle w:val="derived"/>', '<w:pStyle w:val="derived"/>'];
    const styles = `<w:style w:styleId="base"><w:rPr>${hidden}</w:rPr></w:style>
      <w:style w:styleId="derived"><w:basedOn w:val="base"/></w:style>
      <w:style w:styleId="circular"><w:basedOn w:val="circular"/></w:style>`;
    const hiddenMath = `<m:r><m:rPr/><w:rPr>${hidden}</w:rPr><m:t>no</m:t></m:r>`;
    const hiddenFraction = `<m:f><m:num>${hiddenMath}</m:num><m:den>${hiddenMath}</m:den></m:f>`;
    const formatEquation = (content) =>
      `<m:oMath xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math">${content}</m:oMath>`;
    const body = [
      formatParagraph(formatEquation(hiddenFraction) + formatEquation(`<m:r><m:t>x</m:t></m:r>${hiddenFraction}`)),
      formatParagraph(
        formatRun("a") + formatRun("no", hidden) + formatRun("no", characterStyle) + formatRun("b", visible),
      ),
      formatParagraph(formatRun("no") + formatRun("c", visible) + formatRun("d", characterStyle), paragraphStyle),
      formatParagraph(formatRun("no"), `${paragraphStyle}<w:numPr/>`),
      formatParagraph(formatRun("e") + formatReference(1, hidden) + formatReference(2), '<w:pStyle w:val="circular"/>'),
      formatParagraph(
        `<w:r><w:ruby><w:rt>${formatRun("hàn")}</w:rt><w:rubyBase>${formatRun("汉")}</w:rubyBase></w:ruby></w:r>${formatRun("字")}`,
      ),
    ];
    const formatNote = (text, index) =>
      `<w:footnote w:id="${index + 1}">${formatParagraph(`<w:r><w:footnoteRef/></w:r>${formatRun(text)}`)}</w:footnote>`;
    const footnotes = ["no", "f"].map(formatNote).join("");
    const { text } = await importDocument("a.docx", createDocx(body.join(""), "", { styles, footnotes }));
    assert.deepEqual(text.split("\n\n"), ["x", "ab", "cd", "e[^1]", "汉字", "[^1]: f"]);
  });

  test("a Word file's lists keep their numbers", async () => {
    const formatProperties = (values) =>
      Object.entries(values)
        .map(([name, value]) => `<w:${name} w:val="${value}"/>`)
        .join("");
    const formatLevel = ([numFmt, lvlText], index) =>
      `<w:lvl w:ilvl="${index}">${formatProperties({ start: 1, numFmt, lvlText })}</w:lvl>`;
    const levels = [
      ["decimal", "%1."],
      ["lowerLetter", "%1(%2)"],
      ["upperRoman", "%3"],
      ["bullet", "o"],
    ];
    const numbering = `<w:abstractNum w:abstractNumId="0">${levels.map(formatLevel).join("")}</w:abstractNum>
      <w:num w:numId="1">${formatProperties({ abstractNumId: 0 })}</w:num><w:num w:numId="2">${formatProperties({ abstractNumId: 0 })}
      <w:lvlOverride w:ilvl="0">${formatProperties({ startOverride: 7 })}</w:lvlOverride></w:num>`;
    const formatListItem = ([numId, ilvl]) =>
      `<w:p><w:pPr><w:numPr>${formatProperties({ numId, ilvl })}</w:numPr></w:pPr><w:r><w:t>x</w:t></w:r></w:p>`;
    const items = "10 11 11 12 12 13 00 10 11 20 20".split(" ");
    const { text } = await importDocument("terms.docx", createDocx(items.map(formatListItem).join(""), numbering));
    assert.equal(text.replaceAll("\n\n", ", "), "1. x, 1(a) x, 1(b) x, I x, II x, - x, x, 2. x, 2(a) x, 7. x, 8. x");
  });

  test("a non-article page keeps its tables and links, and loads no resource and runs no script", async () => {
    const url = margay.site.url("/loaded");
    const page = `<title>Prices</title><base href="https://a.test/x/"><link rel=stylesheet href="${url}">
      <script>fetch("${url}")</script><img src="${url}" onerror="fetch('${url}')"><iframe src="${url}"></iframe>
      <p hidden>no</p><p style="display: none">no</p><p><a href="y">snake_case</a> <a href="javascript:1">价格</a></p>
      <table><tr><td><table><tr><td rowspan=2>a<td>b<tr><td>c<br>d</table></table>`;
    assert.deepEqual(await importDocument("p.html", page), {
      title: "Prices",
      text: "[snake_case](https://a.test/x/y) 价格\n\n| a | b |\n| --- | --- |\n| a | c d |",
    });
    assert.deepEqual(margay.site.requests, []);
  });

  test("a page's exponents, formulas and strikethrough text are preserved", async () => {
    const formula = "<math><mfrac><mn>3</mn><mn>4</mn></mfrac><mo>×</mo><msup><mn>10</mn><mn>5</mn></msup></math>";
    const cases = [
      ["10<sup>5</sup> and 10<sup>-3</sup> m", "10^5 and 10^(-3) m"],
      ['2<span style="vertical-align: super">n+1</span>', "2^(n+1)"],
      ["H<sub>2</sub>O, x<sub>max</sub>", "H₂O, x_(max)"],
      ["1<sup>st</sup> Acme<sup>®</sup> claim<sup>[1]</sup>", "1st Acme® claim[1]"],
      ["3<sup>1</sup>/<sub>2</sub> or <sup>3</sup>&frasl;<sub>4</sub> cup", "3 1/2 or 3/4 cup"],
      ["<ruby>汉<rp>(</rp><rt>hàn</rt><rp>)</rp></ruby>字", "汉字"],
      ["<s>120</s>95", "~~120~~95"],
      ['<span style="text-decoration:line-through">120</span>95', "~~120~~95"],
      [formula, "(3/4)×10^5"],
      [`<span class="katex"><span>${formula}</span><span aria-hidden="true">43×105</span></span>`, "(3/4)×10^5"],
    ];
    const { text } = await importDocument("a.html", cases.map(([html]) => `<p>${html}</p>`).join(""));
    assert.deepEqual(
      text.split("\n\n"),
      cases.map(([, expected]) => expected),
    );
  });

  test("a page's list items keep their numbers", async () => {
    const html = '<ol start="2"><li>a<li value="7">b<li>c</ol><ol reversed><li>d<li>e</ol>';
    const { text } = await importDocument("a.html", html);
    assert.equal(text.replace(/\s+/g, " "), "2. a 7. b 8. c 2. d 1. e");
  });

  test("a Word file's symbols, multi-run exponents and summations are preserved", async () => {
    const formatSuperscript = (text) =>
      `<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>${text}</w:t></w:r>`;
    const formatMathElement = (name, text) => `<w:${name}><w:r><w:t>${text}</w:t></w:r></w:${name}>`;
    const formatSymbol = (code) => `<w:r><w:sym w:font="Symbol" w:char="${code}"/></w:r>`;
    const summationXml = `<w:nary><w:naryPr><w:chr w:val="∑"/></w:naryPr>${formatMathElement("sub", "i=1") + formatMathElement("sup", "n") + formatMathElement("e", "i")}</w:nary>`;
    const body = `<w:p>${["F0B1", "F06D", "F0B3", "F057", "F0D6"].map(formatSymbol).join("")}<w:r><w:t> 10</w:t></w:r>${formatSuperscript(1) + formatSuperscript(2)}</w:p>
      <w:p><w:oMath>${summationXml}</w:oMath></w:p>`;
    assert.equal((await importDocument("a.docx", createDocx(body))).text, "±μ≥Ω√ 10^12\n\n∑_(i=1)^(n) (i)");
  });

  test("an article's navigation is removed, and a very long page is not truncated", async () => {
    const paragraph = `<p>${"The tide rises, and then it falls again. ".repeat(12)}</p>`;
    const menu = '<nav><a href="https://a.test/">Menu</a></nav>';
    const { text } = await importDocument(
      "a.html",
      `${menu}<article>${paragraph.repeat(4)}</article><footer>Legal</footer>`,
    );
    assert.match(text, /^The tide/);
    assert.doesNotMatch(text, /Menu|Legal/);
    // Readability drops a sidebar at first, and finds this text only on its second attempt.
    const retryResult = await importDocument("b.html", `${menu}<div class="sidebar">${paragraph.repeat(4)}</div>`);
    assert.equal(retryResult.text, text);
    assert.equal((await importDocument("long.html", "<p>line</p>".repeat(21_000))).text.split("\n\n").length, 21_000);
  });

  test("text is decoded with the charset from a meta tag, a Content-Type header or a byte order mark", async () => {
    assert.equal((await importDocument("a.html", createGbkBuffer("<meta charset=gbk><p>"))).text, "中文文档");
    assert.equal((await importDocument("a.txt", Buffer.from("\ufeff中文\r\nb\r\n", "utf16le"))).text, "中文\nb");
    const fetchCalls = ["html", "plain"].map((subtype) => {
      margay.site.route(`/${subtype}`, {
        body: createGbkBuffer(""),
        headers: { "content-type": `text/${subtype}; charset="GBK"` },
      });
      return ["web_fetch", { url: margay.site.url(`/${subtype}`, "a.test") }];
    });
    queueToolCalls(margay, ...fetchCalls);
    const pages = await margay.run(runToolTurn, null, { meta: ["@grant CAT.agent.conversation", "@connect a.test"] });
    assert.deepEqual(
      pages.map(({ content }) => content),
      ["中文文档", "中文文档"],
    );
  });

  test("an unreadable file is rejected with the cause", async () => {
    const cases = [
      ["a.pdf", "%PDF-1.4 cut", /not a PDF, or is damaged/],
      ["scan.pdf", createPdf("Scan", [""]), /OCR/],
      ["a.docx", createDocx("").subarray(0, 200), /damaged or has a password/],
      ["a.zip", zipSync({ "a.txt": Uint8Array.of(65) }), /application\/zip/],
      ["a.txt", Buffer.from("89504e470d0a1a0a0000000d49484452", "hex"), /image\/png/],
      ["a.csv", createGbkBuffer("a,"), /Save it as UTF-8/],
      ["a.html", createGbkBuffer("<p>"), /Save it as UTF-8/],
      ["a.txt", " \n", /no text/],
    ];
    for (const [name, content, expectedError] of cases)
      await assert.rejects(importDocument(name, content), expectedError);
  });

  test("a tab that shows offscreen.html receives no request", { skip: browser !== "chromium" }, async () => {
    const page = await margay.openPage("offscreen.html");
    await page.evaluate(() => {
      navigator.serviceWorker.onmessage = ({ ports }) => ports[0].postMessage({ error: "The tab received it." });
    });
    assert.equal((await importDocument("tab.html", "<p>a</p>")).text, "a");
    await page.close();
  });

  test("the offscreen document closes when it is idle", { skip: browser !== "chromium" }, async () => {
    const page = await margay.openPage("manage.html");
    const countOffscreenDocuments = () =>
      page.evaluate(async () => (await chrome.runtime.getContexts({ contextTypes: ["OFFSCREEN_DOCUMENT"] })).length);
    // On a slow machine the document may close again before it is counted, so the import is retried.
    await waitUntil(async () => (await importDocument("a.html", "<p>a</p>").then(countOffscreenDocuments)) === 1);
    await waitUntil(async () => (await countOffscreenDocuments()) === 0);
    assert.equal((await importDocument("b.html", "<p>b</p>")).text, "b");
  });
});
