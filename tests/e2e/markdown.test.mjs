// Markdown rendering in the chat. tests/unit/markdown-parser.test.mjs has the parser's test cases.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openChat } from "./support/chat.mjs";
import { createLatch, suite, waitUntil } from "./support/index.mjs";
import { checkPage } from "./support/pages.mjs";

const raw = String.raw;
const MATRIX_TEX = raw`\begin{bmatrix} 5 & 6 \\ 7 & 8 \end{bmatrix}`;
const readTexts = (page, selector) => page.locator(`.markdown ${selector}`).allTextContents();

suite("Markdown", (margay) => {
  test("ranges, operators, paths, prices and list numbers are rendered literally", async (context) => {
    const { page, sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    const lines = ["水温18~22度，浸泡3~5分钟。", raw`2*3*4, __init__, Vec<T> and C:\Users\_me\*.txt cost $5 or $10`];
    margay.model.reply(
      `${lines.join("\n\n")}\n\n3. **注意：**这是\n2024. \`a|b\`\n\n\`\`\`sh\necho $a$ \\.\n\`\`\`\n\nEnd`,
    );
    await sendMessage("Question");
    await waitForAssistantMessage("End");
    assert.deepEqual(await readTexts(page, "> p"), [...lines, "End"]);
    assert.deepEqual(await readTexts(page, ":is(strong, code)"), ["注意：", "a|b", "echo $a$ \\."]);
    assert.deepEqual(
      await page.locator(".markdown li").evaluateAll((items) => items.map(({ value }) => value)),
      [3, 2024],
    );
    await checkPage(page, "markdown-literal");
  });

  test("an unmasked value is rendered as plain text", async (context) => {
    const { page, sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    const emailAddresses = "_a_b_@example.com and x._y_-z@example.com";
    margay.model.reply("**Write** to [EMAIL_1] and [EMAIL_2]");
    await sendMessage(`/translate ${emailAddresses}`);
    await waitForAssistantMessage(`Write to ${emailAddresses}`);
    assert.doesNotMatch(margay.model.requests[0].text, /example\.com/);
    assert.deepEqual(await readTexts(page, ":is(strong, em, a)"), ["Write"]);
  });

  test("a formula shows its source while it streams, and is typeset once it is closed", async (context) => {
    const { page, sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    const remainingChunks = createLatch();
    const firstChunk = `Area \\(a*b*c\\) and\n\n$$\n${MATRIX_TEX}\n=\n\n- x\n\n+ y`;
    const lastChunk = raw`| $|x|$ | B |${"\n|-|-|\n"}| \(\sqrt{x_1}\) | 2 |${"\n\n"}\[\sum_{i=1}^n \frac{1}{i^2} = ${"a + ".repeat(40)} (50)%\]`;
    margay.model.reply({ text: [firstChunk, remainingChunks, `\n$$\n\n${lastChunk}\n\nEnd`] });
    await sendMessage("Question");
    await page.locator(".markdown math").waitFor();
    await waitUntil(async () => (await readTexts(page, "> p"))[1] === firstChunk.slice(firstChunk.indexOf("$$")));
    remainingChunks.open();
    await waitForAssistantMessage("End");
    // Each formula is typeset asynchronously, after its block has been rendered.
    await waitUntil(async () => (await readTexts(page, "math")).length === 5);
    const formulas = await readTexts(page, "math");
    assert.deepEqual(formulas.slice(0, 4), ["a∗b∗c", "[5678]=−x+y", "|x|", "x1"]);
    assert.match(formulas[4], /\+\(50\)%$/);
    await checkPage(page, "markdown-formulas");
  });

  test("a formula creates no link and loads no resource, and an invalid formula shows its source", async (context) => {
    const { page, sendMessage, waitForAssistantMessage } = await openChat(context, margay);
    const url = margay.site.url("/image.png");
    const invalidFormulas = [
      raw`\(\href{${url}}{a}\)`,
      raw`\(\includegraphics{${url}}\)`,
      raw`\(\def\a{\a\a}\a\)`,
      raw`$\nosuch{a_1}*b*c$`,
    ];
    margay.model.reply([...invalidFormulas, raw`\(\text{<img src="${url}">}\ref{a}\)`].join("\n\n"));
    await sendMessage("Question");
    await waitForAssistantMessage("nosuch");
    await page.locator(".markdown math").waitFor();
    assert.deepEqual((await readTexts(page, "> p")).slice(0, -1), invalidFormulas);
    assert.equal(await page.locator(".markdown :is(a, img, [href], [src])").count(), 0);
    assert.deepEqual(margay.site.requests, []);
  });
});

suite("Markdown", { browsers: ["firefox"] }, (margay) => {
  test("a formula is typeset", async () => {
    const page = await margay.openPage("chat.html");
    margay.model.reply(`$$\n${MATRIX_TEX}\n$$`);
    await page.fill("textarea", "Question");
    await page.click('[aria-label="Send"]');
    assert.equal(await page.textContent(".markdown math mtable"), "5678");
  });
});
