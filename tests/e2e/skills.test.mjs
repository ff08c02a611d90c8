import assert from "node:assert/strict";
import { test } from "node:test";
import { BOTH_BROWSERS, suite } from "./support/index.mjs";

const meta = ["@grant CAT.agent.conversation", "@grant CAT.agent.skills"];
const getCompiledTemplate = ({ body }) => body.messages.at(-1).content.match(/=== BEGIN .*\n([\s\S]*)\n=== END /)?.[1];

suite("skills", BOTH_BROWSERS, (margay) => {
  const addGlobalSkill = (slug, template) => margay.call("skills.create", { slug, template, scope: "global" });

  test("chat and chatStream mask, compile and unmask identically", async () => {
    await addGlobalSkill("greet", "Greet {{who}}");
    margay.model.setDefaultReply({ text: ["Hello [EM", 20, "AIL_1]!"] });
    const result = await margay.run(async (_, { collectChunks, captureError }) => {
      const conversation = await CAT.agent.conversation.create();
      const reply = await conversation.chat("/greet ana@example.com");
      const skillCall = { slug: "greet", params: { who: "ana@example.com" } };
      const chunks = await collectChunks(conversation.chatStream("Say hello", { skillCall }));
      return {
        replies: [reply.content, chunks.map(({ content }) => content ?? "").join("")],
        typed: (await conversation.getMessages()).filter(({ role }) => role === "user").map(({ content }) => content),
        missing: (await captureError(conversation.chat("/greet"))).errorCode,
        unknown: (await collectChunks(conversation.chatStream("hi", { skillCall: { slug: "none" } })))[0].errorCode,
      };
    });
    assert.deepEqual(result, {
      replies: ["Hello ana@example.com!", "Hello ana@example.com!"],
      typed: ["/greet ana@example.com", "Say hello"],
      missing: "param_error",
      unknown: "skill_unavailable",
    });
    assert.deepEqual(margay.model.requests.map(getCompiledTemplate), ["Greet [EMAIL_1]", "Greet [EMAIL_1]"]);
    assert.ok(margay.model.requests.every(({ text }) => !text.includes("ana@")));
  });

  test("a skill receives the page's text, title, URL and selection, and expands no placeholder in them", async () => {
    await addGlobalSkill("page", "{{pageTitle}}|{{pageUrl}}|{{pageText}}");
    await addGlobalSkill("picked", "{{selection}}");
    margay.model.setDefaultReply("ok");
    const body = "<p>Use {{selection}} and $&amp; <b>here</b></p><p hidden>unseen</p><input value='in a field'>";
    const { url, unselected: emptySelectionError } = await margay.run(
      async (_, { captureError }) => {
        const conversation = await CAT.agent.conversation.create();
        await conversation.chat("/page");
        const emptySelectionError = await captureError(conversation.chat("/picked"));
        getSelection().selectAllChildren(document.querySelector("b"));
        await conversation.chat("/picked");
        document.querySelector("input").focus();
        document.querySelector("input").setSelectionRange(5, 10);
        await conversation.chat("/picked");
        return { url: location.href, unselected: emptySelectionError };
      },
      null,
      { host: "plain.test", page: { title: "News", body } },
    );
    const [pageText, ...selections] = margay.model.requests.map(getCompiledTemplate);
    assert.equal(pageText.trim(), `News|${url}|Use {{selection}} and $& here`);
    assert.deepEqual(selections, ["here", "field"]);
    assert.match(emptySelectionError.message, /selection is empty/);
  });

  test("a script manages its own skills, with the documented status codes", async () => {
    const globalSkill = await addGlobalSkill("shared", "Shared");
    const result = await margay.run(
      async (globalId, { captureError }) => {
        const { skills } = CAT.agent;
        const getErrorStatus = async (promise) => (await captureError(promise)).status;
        const references = [{ name: "a.md", content: "A" }];
        const { id } = await skills.create({ slug: "mine", config: { template: "Fix {{text}}" }, references });
        const listedSkill = (await skills.list()).find((skill) => skill.id === id);
        listedSkill.config.template = "Mend {{text}}";
        const updatedSkill = await skills.update(id, listedSkill);
        return {
          references: updatedSkill.references,
          compiled: (await skills.test(id, { text: "it" })).compiled,
          statuses: [
            await getErrorStatus(skills.create({ slug: "help", template: "x" })),
            await getErrorStatus(skills.remove(globalId)),
            await getErrorStatus(skills.create({ slug: "mine", template: "x" })),
            await skills.remove(id),
            await getErrorStatus(skills.get(id)),
          ],
        };
      },
      globalSkill.id,
      { meta },
    );
    assert.deepEqual(result, {
      references: [{ name: "a.md", content: "A" }],
      compiled: "Mend it",
      statuses: [400, 403, 409, true, 404],
    });
  });

  test("the model loads a ScriptCat package and its reference", async () => {
    margay.model.reply(
      { toolCalls: [{ name: "load_skill", arguments: { skill_name: "house-style" } }] },
      { toolCalls: [{ name: "read_reference", arguments: { skill_name: "house-style", reference_name: "words.md" } }] },
      "Done",
    );
    const result = await margay.run(
      async () => {
        const { skills, conversation } = CAT.agent;
        const skillMd = "---\nname: House Style\ndescription: How we write\n---\nBe brief.";
        const references = [{ name: "words.md", content: "Say colour." }];
        const { notKept } = await skills.install(skillMd, [{ name: "count.js", code: "return 1" }], references);
        const reply = await (await conversation.create({ skills: ["House Style"] })).chat("Write");
        const { prompt, referenceNames } = await skills.get("House Style");
        const removalResults = [await skills.remove("House Style"), await skills.remove("House Style")];
        const results = reply.toolCalls.map(({ result }) => result);
        return {
          notKept,
          results,
          record: { prompt, referenceNames },
          removal: removalResults,
          gone: await skills.get("House Style"),
        };
      },
      null,
      { meta },
    );
    assert.match(result.notKept.join(), /count\.js was left out/);
    assert.match(result.results[0], /\nBe brief\.\n/);
    assert.equal(result.results[1], "Say colour.");
    assert.deepEqual(result.record, { prompt: "Be brief.", referenceNames: ["words.md"] });
    assert.deepEqual([result.removal, result.gone], [[true, false], null]);
  });
});
