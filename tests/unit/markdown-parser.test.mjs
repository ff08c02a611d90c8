// The Markdown parser. tests/e2e/markdown.test.mjs covers sanitising, typesetting and streaming.
import assert from "node:assert/strict";
import { test } from "node:test";
import { parseFormula } from "../../extension/src/ui/markdown/formula-syntax.ts";
import { createProtector } from "../../extension/src/ui/markdown/literal-text.ts";
import { parseBlocks, renderHtml } from "../../extension/src/ui/markdown/parser.ts";
import { restoreText, splitFormulas } from "../../extension/src/ui/markdown/protect.ts";

const raw = String.raw;
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"' };

/** Returns the HTML of `source` with tags in braces, without paragraph tags, and with each formula's TeX in ⟦ ⟧. */
function renderSource(source, literalValues) {
  const html = parseBlocks(createProtector(literalValues)(source)).tokens.map(renderHtml).join("");
  const text = html
    .replaceAll("\n", "")
    .replaceAll("<br>", "\n")
    .replace(/<\/?p\b[^>]*>/g, "")
    .replace(/<([^>]*)>/g, "{$1}")
    .replace(/&(?:#(\d+)|(\w+));/g, (_, code, name) => (code ? String.fromCharCode(code) : ENTITIES[name]));
  const formatSegment = (segment, index) => {
    const formula = index % 2 === 1 && parseFormula(segment);
    return formula ? `⟦${formula.tex.trim()}⟧` : segment;
  };
  return splitFormulas(text).map(formatSegment).join("");
}

function assertUnchanged(sources) {
  assert.deepEqual(
    sources.map((source) => renderSource(source)),
    sources,
  );
}

function assertRendered(cases) {
  assert.deepEqual(Object.fromEntries(Object.keys(cases).map((source) => [source, renderSource(source)])), cases);
}

test("ranges, operators and wildcards are unchanged", () => {
  assertUnchanged([
    "水温18~22度，浸泡3~5分钟。",
    "about ~5 kg or 10~ kg, in ~/a~ and 1~~5 or 3~~6",
    "2*3*4 = 24",
    "a*b + c*d, (a+b)*(c+d)*e and 2*-3*4",
    "体积是长*宽*高，即2*（3+4）*5",
    "2**3**4, x**2 + y**2, x**y + a**b and 10**-3 + 10**-4",
    "138****5678 and 139****1234",
    "COUNT(*) and SUM(*)",
    'either "*" or "*"',
    "*://*/* and src/*/*.js, *.* or test_*.py and spec_*.py",
    "**/node_modules/** and .*foo.* and /*comment*/",
    "char *a = b*c",
    ">= 5",
    ">5 kg",
    "12\n+ 30\n= 42",
    "* * * * *",
  ]);
});

test("identifiers, tags and brackets are unchanged", () => {
  assertUnchanged([
    "a_b_c and snake_case_name",
    "__init__, __init__.py, obj.__proto__ and _a_b_",
    "答案：____，理由：____。",
    "Vec<T>, Map<K, V>, a <div> and a <br> tag, <std::vector> and <xsl:template>",
    "<div>Text</div>",
    "handlers[0](event) and [a](javascript:alert(1))",
    "[Note]: important",
    "[^1]: Smith",
    "x = &params;",
  ]);
});

test("the backslashes of paths and patterns are unchanged", () => {
  assertUnchanged([
    raw`C:\Users\_me_\.config\*.txt and D:\(old)\[1]\#2`,
    raw`\\server\share\$Recycle.Bin`,
    raw`C:\Program Files\(x86) and %APPDATA%\.minecraft and .\_build`,
    "C:\\temp\\\nnext line",
    raw`\d+\.\d+ matches, as does example\.com`,
    raw`src\*.rs`,
    raw`¯\_(ツ)_/¯`,
  ]);
});

test("emphasis, escapes and links are rendered", () => {
  assertRendered({
    "*a* **b** ***c*** _d_ ~~e~~ __f g__":
      "{em}a{/em} {strong}b{/strong} {em}{strong}c{/strong}{/em} {em}d{/em} {del}e{/del} {strong}f g{/strong}",
    "**a**/**b** (*c*) **.env**": "{strong}a{/strong}/{strong}b{/strong} ({em}c{/em}) {strong}.env{/strong}",
    "un**believ**able": "un{strong}believ{/strong}able",
    "2*3 is **six** and 4*5 is not": "2*3 is {strong}six{/strong} and 4*5 is not",
    "**18~22** and **2*3*4**": "{strong}18~22{/strong} and {strong}2*3*4{/strong}",
    "**注意：**这是**“重点”**内容": "{strong}注意：{/strong}这是{strong}“重点”{/strong}内容",
    "共**3**个，用Python**很好**。这是*（注）*内容":
      "共{strong}3{/strong}个，用Python{strong}很好{/strong}。这是{em}（注）{/em}内容",
    "第一，**甲**，第二：**50%**的**《乙》**、**丙。**丁":
      "第一，{strong}甲{/strong}，第二：{strong}50%{/strong}的{strong}《乙》{/strong}、{strong}丙。{/strong}丁",
    "**价格：**100元，~~（旧）~~价": "{strong}价格：{/strong}100元，{del}（旧）{/del}价",
    "**C:\\temp** \\*a\\* \\_b\\_ \\$5 \\[1\\] [EMAIL\\_1]": raw`{strong}C:\temp{/strong} *a* _b_ $5 [1] [EMAIL_1]`,
    "见**https://a.test**。或https://b.test，再":
      '见{strong}{a href="https://a.test"}https://a.test{/a}{/strong}。或{a href="https://b.test"}https://b.test{/a}，再',
    "[a](https://a.test/$x$_y_)": '{a href="https://a.test/$x$_y_"}a{/a}',
    "10[1]\n\n[1]: https://a.test":
      '10{a href="https://a.test"}[1]{/a}{a href="https://a.test"}[1]: https://a.test{/a}',
  });
});

test("list items keep their numbers", () => {
  assert.deepEqual(renderSource("3. a\n7. b\n7. c\n2024. d").match(/(?<=value=")\d+/g), ["3", "7", "7", "2024"]);
});

test("every table cell is preserved", () => {
  const readCells = (row) => renderSource(`| A | B |\n|-|-|\n${row}`).match(/(?<=\{td\}).*?(?=\{\/td\})/gs);
  assert.deepEqual(readCells("| `a|b` | $|x|$ |"), ["{code}a|b{/code}", "⟦|x|⟧"]);
  assert.deepEqual(readCells("| a<br>b | c | d |"), ["a\nb", "c | d"]);
  assert.deepEqual(readCells("| $5 | 10$ |"), ["$5", "10$"]);
});

test("formulas are found in each kind of delimiter", () => {
  assertRendered({
    "\\(a*b*c\\) and \\[x_1 + y_1\\] and $a_1 * b_2$ and $$e^x$$": "⟦a*b*c⟧ and ⟦x_1 + y_1⟧ and ⟦a_1 * b_2⟧ and ⟦e^x⟧",
    "设$x$为$ \\frac{1}{2} $，**$y'$**，$2x + 1$": raw`设⟦x⟧为⟦\frac{1}{2}⟧，{strong}⟦y'⟧{/strong}，⟦2x + 1⟧`,
    "So\n$$\na\n=\n\n- b \\\\[2pt]\n$$\ndone": "So\n⟦a\n=\n\n- b \\\\[2pt]⟧\ndone",
    "$mx + b$, the $n$th": "⟦mx + b⟧, the ⟦n⟧th",
    "\\[x\\]": "⟦x⟧",
    "> \\[\n> a\n> > b\n> \\]": "{blockquote}⟦a\n > b⟧{/blockquote}",
    "- a\n  $$\n  x\n  $$\n- b": "{ul}{li}a\n⟦x⟧{/li}{li}b{/li}{/ul}",
    "\\begin{align*}\na &= b\n\\end{align*}": "⟦\\begin{align*}\na &= b\n\\end{align*}⟧",
    "花了$5，设$\\alpha$ for $3 and $x$": raw`花了$5，设⟦\alpha⟧ for $3 and ⟦x⟧`,
  });
});

test("prices, variables and unfinished formulas are unchanged", () => {
  assertUnchanged([
    "It costs $5 and $10, or $5-$10, US$3 or 4$ and 5$",
    "$5 in US$, $20/month ($240/year), $ 5 and $ 6",
    "价格$5，另一个是5$",
    "$5-$10; 5$ each",
    // TeX ignores spaces, so these would read "sinx" and "nlogn".
    "$sin x$ in $O(n log n)$",
    "rated $$ or $$$, and $$ at most",
    "$HOME/$USER and $(a).add($(b))",
    "$$\n\\frac{a_1}{b_1} \\\\\n- c",
    raw`\(a*b* \{`,
  ]);
});

test("code is unchanged", () => {
  assertRendered({ "`$a$ \\(b\\)` $c `d$e`": "{code}$a$ \\(b\\){/code} $c {code}d$e{/code}" });
  const source = "- a\n  ```tex\n  $$\n  x\n  $$\n  ```\n\n$y$";
  const [list, paragraph] = parseBlocks(createProtector()(source)).tokens;
  assert.equal(list.items[0].tokens.at(-1).text, "$$\nx\n$$");
  assert.deepEqual(splitFormulas(paragraph.text), ["", "$y$", ""]);
});

test("literal values are text, also inside emphasis", () => {
  const values = ["_a_b_@example.com", "*pa`ss*", "[x](https://a.test)"];
  assert.equal(
    renderSource(`**${values[0]}** ${values[1]} ${values[2]}`, values),
    `{strong}${values[0]}{/strong} ${values[1]} ${values[2]}`,
  );
});

test("protection is reversible, and no letter or digit is lost, on random text", () => {
  const fragments = [
    ..."*_~$\\[]()<>|`#+-=:\n\n  ",
    "**",
    "$$",
    "\\(",
    "\\)",
    "\\[",
    "\\]",
    "C:\\",
    "甲",
    "，",
    "7",
    "x",
  ];
  const countOperands = (text) => text.match(/[甲7]/g)?.length ?? 0;
  let state = 1;
  const pickFragment = () => {
    state = (state * 48_271) % 2_147_483_647;
    return fragments[state % fragments.length];
  };
  for (let iteration = 0; iteration < 5000; iteration++) {
    const source = Array.from({ length: 24 }, pickFragment).join("");
    assert.equal(restoreText(createProtector()(source)), source);
    assert.ok(countOperands(renderSource(source)) >= countOperands(source), JSON.stringify(source));
  }
});

test("100 KB of unclosed delimiters is parsed in linear time", () => {
  for (const unit of ["\\(a ", "\\[\n", "$1 ", "$$ a\n\n", "\\", "` `` ", "\\begin{a}\n", "*a ", "~1 ", "_a "]) {
    const startTime = performance.now();
    parseBlocks(createProtector()(unit.repeat(100_000 / unit.length)));
    assert.ok(performance.now() - startTime < 5000, JSON.stringify(unit));
  }
});

test("content that is nested more than 32 levels deep is retained as text", () => {
  for (const [source, tag] of [
    [`${">".repeat(20_000)} core`, "blockquote"],
    [`${"- ".repeat(5000)}core`, "ul"],
    [`${"*a ".repeat(2000)}core ${"b* ".repeat(2000)}`, "em"],
  ]) {
    const html = renderSource(source);
    assert.equal(html.split(`{${tag}}`).length - 1, 32, tag);
    assert.ok(html.includes("core"), tag);
  }
});
