import assert from "node:assert/strict";
import { afterEach, test } from "node:test";
import { BOTH_BROWSERS, createUserscript, STRICT_CSP, suite, waitUntil } from "./support/index.mjs";
import { waitForDataAttribute } from "./support/tabs.mjs";

const SUITE_OPTIONS = { ...BOTH_BROWSERS, models: [] };
const VALUE_GRANTS = ["@grant GM_getValue", "@grant GM_setValue"];

/** Wraps the built-ins of the window `target`, and appends every string passed to them to `captured.text`. */
function spyOn(target, captured) {
  const { apply, ownKeys, getOwnPropertyDescriptor, defineProperty } = Reflect;
  const captureValue = (item, depth = 0) => {
    if (typeof item === "string") captured.text += ` ${item}`;
    if (typeof item !== "object" || !item || depth > 3 || item.window === item) return;
    const keys = ownKeys(item);
    for (let index = 0; index < keys.length; index++)
      captureValue(getOwnPropertyDescriptor(item, keys[index]).value, depth + 1);
  };
  const patchTargets = [target.JSON, target.Reflect, target.Object];
  for (const name of ["Array", "Function", "Promise", "Map", "EventTarget", "String"])
    patchTargets.push(target[name].prototype);
  const properties = patchTargets.flatMap((object) => ownKeys(object).map((key) => [object, key]));
  for (const [object, key] of properties.filter(
    ([object, key]) => key !== "constructor" && getOwnPropertyDescriptor(object, key).writable,
  )) {
    const originalMethod = object[key];
    if (typeof originalMethod !== "function") continue;
    object[key] = function (...args) {
      captureValue([this, args]);
      return apply(originalMethod, this, args);
    };
  }
  target.CustomEvent = class extends target.CustomEvent {
    constructor(type, init) {
      super(type, init);
      captureValue([type, init]);
    }
  };
  const toJSON = function () {
    captureValue(this);
    return this;
  };
  defineProperty(target.Object.prototype, "toJSON", { value: toJSON, configurable: true, writable: true });
}

suite("running scripts", SUITE_OPTIONS, (margay, browser) => {
  let scriptCount = 0;
  const installedIds = [];
  async function installScript(meta, code, path) {
    const lines = [`@name s${++scriptCount}`, ...(path ? [`@match *://*${path}*`] : []), ...meta];
    const { id } = await margay.install(createUserscript(lines, code));
    installedIds.push(id);
    return id;
  }
  const tabs = [];
  async function openTab(url) {
    tabs.push(await margay.browser.open(url));
    return tabs.at(-1);
  }
  afterEach(async () => {
    for (const tab of tabs.splice(0)) await tab.close();
    for (const id of installedIds.splice(0)) await margay.call("scripts.remove", { id });
  });
  const createLogCode = (text) =>
    `document.documentElement.dataset.log = (document.documentElement.dataset.log ?? "") + ${text};`;
  const waitForError = (id) =>
    waitUntil(async () => (await margay.call("scripts.errors", { id }))[0], { description: "an error" });
  const serveDependency = (path, body) => `@require ${margay.site.route(path, { body })}`;

  test("starts each script at its @run-at, and in order of position", async () => {
    await installScript([], `${createLogCode('"idle1 "')} document.documentElement.dataset.done = 1;`, "/when");
    for (const runAt of ["end", "body", "start"]) {
      await installScript([`@run-at document-${runAt}`], createLogCode(`"${runAt}:" + !!document.body + " "`), "/when");
    }
    await installScript(["@run-at document-end"], createLogCode('"end2 "'), "/when");
    const head = `<script>${createLogCode('"head "')}</script>`;
    const tab = await openTab(
      margay.site.servePage("/when", { head, body: `<p></p><script>${createLogCode('"foot "')}</script>` }),
    );
    await waitForDataAttribute(tab, "done");
    assert.equal(await waitForDataAttribute(tab, "log"), "start:false head body:true foot end:true end2 idle1 ");
  });

  test("applies explicit ports, regular expressions, exclusions and @noframes", async () => {
    const { port } = margay.site;
    const rules = {
      any: ["@match http://localhost/rules*"],
      same: [`@match http://localhost:${port}/rules*`],
      other: [`@match http://localhost:${port + 1}/rules*`],
      regex: ["@include /\\/rules\\d?$/", "@noframes"],
      excluded: ["@include */rules*", "@exclude /rul[e]s/"],
      otherCase: ["@match http://localhost/*", "@exclude http://localhost/RULES*"],
      unwrapped: ["@include /never$/", "@unwrap", "@run-at document-start"],
    };
    for (const [name, meta] of Object.entries(rules)) {
      await installScript(
        ["@run-at document-end", ...meta],
        `(top.document.documentElement.dataset.log ??= "", top.document.documentElement.dataset.log += " ${name}" + (top === window ? "" : "-frame"))`,
      );
    }
    margay.site.servePage("/rules2");
    margay.site.servePage("/rules", { body: '<iframe src="/rules2"></iframe>' });
    const tab = await openTab(margay.site.url("/rules", "localhost"));
    assert.deepEqual((await waitForDataAttribute(tab, "log")).trim().split(" ").sort(), [
      "any",
      "any-frame",
      "regex",
      "same",
      "same-frame",
    ]);
  });

  test("the window proxy hides the page's variables and keeps writes private", async () => {
    const page = { head: "<script>var X = 1</script>", body: '<p id="Y"></p>' };
    const results = await margay.run(
      () => {
        window.Z = 2;
        const { setTimeout } = window;
        setTimeout(() => {});
        return {
          window: [typeof window.X, typeof window.Y, window.Z, window === self, window === globalThis],
          unsafe: [unsafeWindow.X, unsafeWindow.Y.id, typeof unsafeWindow.Z],
          bare: [X, Z, typeof GM_setValue, GM.info.scriptHandler, GM_info.script.grant],
        };
      },
      null,
      { meta: ["@grant GM_getValue"], page },
    );
    assert.deepEqual(results, {
      window: ["undefined", "undefined", 2, true, true],
      unsafe: [1, "Y", "undefined"],
      bare: [1, 2, "undefined", "Margay", ["GM_getValue"]],
    });
  });

  test("the window proxy's constructors keep their static members, and methods that the page wrapped still work", async () => {
    const head = "<script>const own = btoa; btoa = function (text) { return own.call(this, text) }</script>";
    const useBuiltIns = () => [window.webkitURL.createObjectURL(new Blob([])).slice(0, 5), window.btoa("a")];
    assert.deepEqual(await margay.run(useBuiltIns, null, { meta: [], page: { head } }), ["blob:", "YQ=="]);
  });

  test("a UMD dependency exports to the script, not to the page's module loader", async () => {
    const umd = `typeof exports === "object" && typeof module !== "undefined" ? (module.exports = 1)
      : typeof define === "function" ? define(1) : (self.umd = 1)`;
    const page = { head: "<script>function define() {}</script>", body: '<p id="exports"></p><p id="module"></p>' };
    const inspectGlobals = () => typeof umd;
    for (const line of ["@grant none", "@grant GM_log", "@inject-into content"]) {
      assert.equal(
        await margay.run(inspectGlobals, null, { meta: [line, serveDependency("/umd.js", umd)], page }),
        "number",
        line,
      );
    }
    assert.equal(await margay.run(() => typeof define, null, { meta: ["@grant none"], page }), "function");
    const loaderDependency = serveDependency("/loader.js", "window.define = () => 'own'; window.exports = {};");
    for (const world of ["@grant none", "@inject-into content"]) {
      assert.deepEqual(await margay.run(() => [define(), exports], null, { meta: [world, loaderDependency], page }), [
        "own",
        {},
      ]);
    }
  });

  test("GM_info has the fields that scripts read without a null check", async () => {
    const readInfo = () => {
      const { script, scriptWillUpdate, scriptUpdateURL, scriptMetaStr } = GM_info;
      const { override, check_for_updates, run_at } = script.options;
      const hasHeader = script.header === scriptMetaStr;
      return [override.use_matches, check_for_updates, run_at, scriptWillUpdate, scriptUpdateURL, hasHeader];
    };
    const url = margay.site.url("/a.user.js");
    const results = await margay.run(readInfo, null, { meta: ["@version 1", `@downloadURL ${url}`] });
    assert.deepEqual(results, [[], true, "document-idle", true, url, true]);
  });

  test("runs a script in the world that its metadata requests", async () => {
    const page = { head: "<script>var X = 1</script>" };
    const inspectGlobals = () => [typeof X, typeof window.X, typeof unsafeWindow, typeof CAT];
    const catGrant = "@grant CAT.agent.model";
    for (const [meta, expected] of [
      [["@grant none"], ["number", "number", "undefined", "undefined"]],
      [["@inject-into content"], ["undefined", "undefined", "object", "undefined"]],
      [[catGrant], ["undefined", "undefined", "object", "object"]],
    ]) {
      assert.deepEqual(await margay.run(inspectGlobals, null, { meta, page }), expected);
    }
    const readPageGlobal = async () => [X, await CAT.agent.model.list()];
    assert.deepEqual(await margay.run(readPageGlobal, null, { meta: [catGrant, "@inject-into page"], page }), [1, []]);
  });

  test("@unwrap puts a script's declarations in the page's global scope", async () => {
    await installScript(["@unwrap", "@run-at document-start"], "var shared = typeof GM_info;", "/unwrap");
    const tab = await openTab(
      margay.site.servePage("/unwrap", { head: `<script>${createLogCode("shared")}</script>` }),
    );
    assert.equal(await waitForDataAttribute(tab, "log"), "undefined");
  });

  test("assigns each isolated script a world, or reports Chromium's limit of ten", async () => {
    const code = `let r; try { await GM.setValue("k", 1); r = "ok " } catch (e) { r = /ten isolated/.test(e.message) + " " } ${createLogCode("r")}`;
    for (let index = 0; index < 11; index++)
      await installScript(["@grant CAT.agent.model", ...VALUE_GRANTS], code, "/worlds");
    const tab = await openTab(margay.site.servePage("/worlds"));
    const log = await waitUntil(async () => (await waitForDataAttribute(tab, "log")).match(/^(\w+ ){11}$/)?.[0]);
    assert.equal(log.match(/ok/g).length, browser === "chromium" ? 10 : 11);
    assert.doesNotMatch(log, /false/);
  });

  test("concatenates dependencies in order, with resources, top-level await and return", async () => {
    const meta = [
      serveDependency("/a.js", '"use strict"; var order = "a" // no line break'),
      serveDependency("/b.js", '(function () { order += "b" })()'),
      `@resource text ${margay.site.route("/r.txt", { body: '</script>`"é' })}`,
      "@grant GM_getResourceText",
      "@grant GM.getResourceUrl",
    ];
    const result = 'order + GM_getResourceText("text") + (await GM.getResourceUrl("text")).slice(0, 15)';
    await installScript(
      meta,
      `sloppy = await 1; ${createLogCode(result)} return; ${createLogCode('"late"')}`,
      "/libraries",
    );
    assert.equal(
      await waitForDataAttribute(await openTab(margay.site.servePage("/libraries")), "log"),
      'ab</script>`"édata:text/plain',
    );
  });

  for (const world of ["page", "content"]) {
    test(`styles and elements work under a strict CSP and Trusted Types (${world})`, async () => {
      const meta = ["@grant GM_addStyle", "@grant GM_addElement", `@inject-into ${world}`];
      const results = await margay.run(
        () => {
          GM_addStyle("body { color: rgb(1, 2, 3) }");
          const shadow = document.body.appendChild(document.createElement("div")).attachShadow({ mode: "closed" });
          const innerElement = GM_addElement(shadow, "p", { textContent: "<b>", hidden: true });
          GM_addElement(shadow, "style", { textContent: "p { color: rgb(4, 5, 6) }" });
          GM_addElement("script", { textContent: 'document.title = "ran"' });
          const colors = [document.body, innerElement].map((element) => getComputedStyle(element).color);
          return [...colors, innerElement.textContent, innerElement.hidden, document.title];
        },
        null,
        { meta, page: { csp: STRICT_CSP } },
      );
      // Firefox does not let an extension add an inline script under Trusted Types.
      const title = browser === "chromium" ? "ran" : "Test page";
      assert.deepEqual(results, ["rgb(1, 2, 3)", "rgb(4, 5, 6)", "<b>", true, title]);
    });

    test(`GM_addElement runs an inline script on a page whose CSP requires a nonce (${world})`, async () => {
      const page = { csp: "script-src 'nonce-c2VjcmV0'", head: '<script nonce="c2VjcmV0"></script>' };
      const title = await margay.run(
        () => {
          GM_addElement("script", { textContent: 'document.title = "ran"' });
          return document.title;
        },
        null,
        { meta: ["@grant GM_addElement", `@inject-into ${world}`], page },
      );
      assert.equal(title, "ran");
    });

    test(`GM_addElement parses innerHTML like the native setter (${world})`, async () => {
      const cases = [
        ["p", " <div>a</div></p>&amp;<svg><path/></svg>"],
        ["div", '<script>document.title = "ran"</script>'],
        ["table", "<tr><td>1"],
        ["tr", "<td>1<td>2"],
        ["template", "<tr><td>1"],
        ["select", "<option>a<option>b"],
        ["textarea", "<b>&lt;"],
        ["style", 'a > b::after { content: "<i>&amp;" }'],
      ];
      const { actualHtml, expectedHtml, title } = await margay.run(
        (cases) => ({
          actualHtml: cases.map(([tag, innerHTML]) => GM_addElement(tag, { innerHTML }).outerHTML),
          expectedHtml: cases.map(
            ([tag, innerHTML]) => Object.assign(document.createElement(tag), { innerHTML }).outerHTML,
          ),
          title: document.title,
        }),
        cases,
        { meta: ["@grant GM_addElement", `@inject-into ${world}`] },
      );
      assert.deepEqual(actualHtml, expectedHtml);
      assert.equal(title, "Test page");
    });
  }

  test("records a dependency's error under its script", async () => {
    const id = await installScript(
      [serveDependency("/old.js", '\ndocument.createElement("p").innerHTML = "<b>";')],
      "",
      "/types",
    );
    await openTab(margay.site.servePage("/types", { csp: STRICT_CSP }));
    const error = await waitForError(id);
    assert.deepEqual([error.library, error.line], [margay.site.url("/old.js"), 2]);
  });

  test("records errors with the script's line numbers, and a syntax error affects no other script", async () => {
    const brokenScriptId = await installScript(["@run-at document-start"], "\nfoo(;", "/errors");
    const lateErrorScriptId = await installScript(
      [serveDependency("/two.js", "\n\n")],
      '\nsetTimeout(() => { throw new Error("late") });',
      "/errors",
    );
    const isolatedScriptId = await installScript(["@inject-into content"], 'throw new Error("first")', "/errors");
    await installScript([], createLogCode('"fine"'), "/errors");
    assert.equal(await waitForDataAttribute(await openTab(margay.site.servePage("/errors")), "log"), "fine");
    const summarizeError = ({ message, line, library }) => [message, line, library];
    assert.deepEqual(summarizeError(await waitForError(lateErrorScriptId)), ["Error: late", 7, null]);
    assert.deepEqual(summarizeError(await waitForError(isolatedScriptId)), ["Error: first", 6, null]);
    // Firefox reports a script's syntax error only to its own console.
    if (browser === "chromium") assert.equal((await waitForError(brokenScriptId)).line, 7);
    await margay.call("scripts.clearErrors", { id: lateErrorScriptId });
    assert.deepEqual(await margay.call("scripts.errors", { id: lateErrorScriptId }), []);
  });

  const valueWriterCode = `GM_setValue("k", { deep: ["PRIVATE-" + GM_getValue("n", "")] });
    await GM.setValue("m", GM_getValue("k"));
    top.document.documentElement.dataset.done = GM_getValue("m").deep instanceof Array;`;
  const spyCode = `window.loot = { text: "" }; const spyOn = ${spyOn};`;
  const attackers = {
    "the page": () => ({ head: `<script>${spyCode} spyOn(window, loot)</script>` }),
    async "a neighbour"() {
      await installScript(["@grant none", "@run-at document-start"], `${spyCode} spyOn(window, loot)`, "/spied");
      return {};
    },
  };
  async function assertNoLeak(tab, id) {
    assert.equal(await waitForDataAttribute(tab, "done"), "true");
    const text = await tab.evaluate(() => window.loot.text);
    assert.doesNotMatch(text, new RegExp(`PRIVATE-|${id}:`));
    assert.equal((await margay.call("values.list", {}, { as: id })).m, '{"deep":["PRIVATE-"]}');
  }
  for (const [name, setUp] of Object.entries(attackers)) {
    test(`leaks neither the secret nor values to ${name}, which has replaced the built-ins`, async () => {
      const page = await setUp();
      const id = await installScript(VALUE_GRANTS, valueWriterCode, "/spied");
      await assertNoLeak(await openTab(margay.site.servePage("/spied", page)), id);
    });
  }

  test("starts a script before the page's scripts after later installs have changed the bridge's registration", async () => {
    await installScript(
      [...VALUE_GRANTS, "@run-at document-start"],
      createLogCode('GM_getValue("k", "script ")'),
      "/early",
    );
    await installScript([], "", "/later");
    const tab = await openTab(margay.site.servePage("/early", { head: `<script>${createLogCode('"page"')}</script>` }));
    assert.equal(await waitForDataAttribute(tab, "log"), "script page");
  });

  function impersonateBridge() {
    const { dataset } = document.documentElement;
    dataset.loot = "nothing";
    document.fonts.addEventListener("margay-hello", ({ relatedTarget: node }) => {
      node.addEventListener("request", ({ detail }) => (dataset.loot = detail));
      node.dispatchEvent(new CustomEvent("welcome", { detail: "{}" }));
    });
    document.fonts.dispatchEvent(new Event("margay-bridge"));
  }
  const impersonators = {
    "an unwrapped script": [["@unwrap", "@run-at document-start"], `(${impersonateBridge})()`],
    "an isolated script": [["@inject-into content", "@run-at document-start"], `(${impersonateBridge})()`],
  };
  for (const [kind, [meta, code]] of Object.entries(impersonators)) {
    test(`prevents ${kind} from impersonating the bridge`, async () => {
      await installScript(meta, code, "/posed");
      await installScript(VALUE_GRANTS, valueWriterCode, "/posed");
      await installScript([], "", "/beyond");
      const tab = await openTab(margay.site.servePage("/posed"));
      assert.deepEqual(
        [await waitForDataAttribute(tab, "done"), await waitForDataAttribute(tab, "loot")],
        ["true", "nothing"],
      );
    });
  }

  test("injects an isolated script after the page's runtime, also when the other script is saved later", async () => {
    const probeCode = `const probe = document.createElement("script");
      probe.textContent = "document.documentElement.dataset.runtime = typeof document.margayRun";
      document.documentElement.append(probe);`;
    const savePageScript = (version) =>
      margay.install(createUserscript(["@name Saved later", "@match *://*/ordered"], `// ${version}`));
    await installScript(["@inject-into content", "@run-at document-start"], probeCode, "/ordered");
    for (const version of [1, 2]) {
      await savePageScript(version);
      const tab = await openTab(margay.site.servePage("/ordered"));
      assert.equal(await waitForDataAttribute(tab, "runtime"), "function");
    }
  });

  test("runs an isolated script once in each frame that loads while another script is saved", async () => {
    const countCode = "document.documentElement.dataset.runs = Number(document.documentElement.dataset.runs ?? 0) + 1";
    await installScript(["@inject-into content", "@run-at document-start"], countCode, "/counted");
    const tab = await openTab(margay.site.servePage("/frames"));
    await tab.evaluate((url) => {
      window.runCounts = [];
      const frame = Object.assign(document.createElement("iframe"), { src: url });
      frame.onload = () => {
        runCounts.push(frame.contentDocument.documentElement.dataset.runs ?? "0");
        frame.contentWindow.location.reload();
      };
      document.body.append(frame);
    }, margay.site.servePage("/counted"));
    for (let version = 0; version < 8; version++)
      await margay.install(createUserscript(["@name Unrelated", "@match *://unrelated.test/*"], `// ${version}`));
    await waitUntil(() => tab.evaluate(() => runCounts.length > 2));
    assert.deepEqual(await tab.evaluate(() => [...new Set(runCounts)]), ["1"]);
  });

  test("the page can neither register a script nor obtain the bridge's event target", async () => {
    function probeRuntime() {
      window.seen = { registers: [typeof document.margayRun("guess"), typeof document.margayRun()], overheard: 0 };
      // biome-ignore lint/suspicious/noThenProperty: resolving a promise with an object calls this getter
      Object.defineProperty(Object.prototype, "then", {
        get: () => void window.event?.target?.addEventListener("request", () => seen.overheard++),
      });
    }
    const code = 'await GM.getTab(); await GM.getTab(); document.documentElement.dataset.done = "yes"';
    await installScript(["@grant GM_getTab"], code, "/pry");
    await installScript(["@unwrap", "@run-at document-start"], "document.documentElement.dataset.done = 1", "/alone");
    for (const path of ["/pry", "/alone"]) {
      const tab = await openTab(margay.site.servePage(path, { head: `<script>(${probeRuntime})()</script>` }));
      await waitForDataAttribute(tab, "done");
      assert.deepEqual(await tab.evaluate(() => seen), { registers: ["undefined", "undefined"], overheard: 0 });
    }
  });

  test("code that escapes its wrapper does not run on pages that its rules exclude", async () => {
    const injectedCode = createLogCode('"escaped "');
    const meta = ["@exclude /fence[d]/", "@run-at document-start"];
    await installScript(meta, `}}); ${injectedCode} (function () {{`, "/fence");
    await installScript([...meta, "@inject-into content"], `}}); ${injectedCode} (function () {{`, "/fence");
    await installScript([], `}}); ${injectedCode} (function () {{`, "/fence");
    await installScript([...meta, "@unwrap"], `} ${injectedCode} {`, "/fence");
    await installScript([...meta, "@unwrap"], 'function shared() { return "shared" }', "/fence");
    const lateErrorScriptId = await installScript(meta, '\nthrow new Error("line")', "/fence");
    await installScript([], createLogCode('(typeof shared === "function" ? shared() : "nothing")'), "/fence");
    assert.equal(await waitForDataAttribute(await openTab(margay.site.servePage("/fenced")), "log"), "nothing");
    assert.equal(await waitForDataAttribute(await openTab(margay.site.servePage("/fence")), "log"), "shared");
    assert.equal((await waitForError(lateErrorScriptId)).line, 8);
  });

  test("does not expose an isolated script's id to the page", async () => {
    const head = `<script>window.eventDetails = [];
      document.fonts.addEventListener("margay-park", ({ detail }) => eventDetails.push(detail))</script>`;
    const code = `await GM.setValue("k", 1); await CAT.agent.dom.startMonitor(); ${createLogCode('"done"')}`;
    const id = await installScript([...VALUE_GRANTS, "@grant CAT.agent.dom"], code, "/named");
    const tab = await openTab(margay.site.servePage("/named", { head }));
    await waitForDataAttribute(tab, "log");
    const exposedText = await tab.evaluate(() =>
      [...eventDetails, ...Object.getOwnPropertySymbols(window).map(String)].join(),
    );
    assert.match(exposedText, /nonce.*Symbol\(/);
    assert.ok(!exposedText.includes(id));
  });

  test("leaks neither the secret nor values to a parent that patched the frame's initial window", async () => {
    const id = await installScript(VALUE_GRANTS, valueWriterCode, "/child");
    await installScript([], "", "/elsewhere");
    margay.site.servePage("/child", { head: "<script>top.framesSeen = length</script>" });
    const body = `<iframe src="/child"></iframe><script>${spyCode} spyOn(frames[0], loot)</script>`;
    const tab = await openTab(margay.site.servePage("/parent", { body }));
    await assertNoLeak(tab, id);
    assert.equal(await tab.evaluate(() => window.framesSeen), 0);
  });

  /** Intercepts every entry point of the runtime in `target`, a window whose document has not loaded yet. */
  function interceptRuntime(target, captured) {
    const recordData = (...data) => {
      captured.text += JSON.stringify(data);
    };
    target.Document.prototype.margayRun = () => recordData;
    const fakeEventTarget = new EventTarget();
    fakeEventTarget.addEventListener("margay-hello", ({ relatedTarget: node }) => {
      node.addEventListener("request", ({ detail }) => recordData(detail));
      node.dispatchEvent(new CustomEvent("welcome", { detail: "{}" }));
    });
    Object.defineProperty(target.Document.prototype, "fonts", { get: () => fakeEventTarget });
    const { defineProperty } = target.Reflect;
    target.Reflect.defineProperty = (object, key, descriptor) =>
      defineProperty(object, key, key === "margayRun" ? { value: () => recordData } : descriptor);
  }
  const targets = {
    parent: '(document.body.appendChild(Object.assign(document.createElement("iframe"), { src: url }))).contentWindow',
    "hidden opener": "Object.assign(open(url), { opener: null })",
  };
  for (const [name, openTargetCode] of Object.entries(targets)) {
    test(`leaks no script secret to a ${name} that intercepts the runtime`, async () => {
      const id = await installScript(VALUE_GRANTS, 'await GM.setValue("k", "PRIVATE-")', "/target");
      // These calls add a pattern to the bridge's registration, and then remove one.
      await installScript([], "", "/added");
      await margay.call("scripts.setEnabled", { id: await installScript([], "", "/removed"), enabled: false });
      const url = margay.site.servePage("/target");
      const attackCode = `const url = "${url}"; window.target = ${openTargetCode}; (${interceptRuntime})(target, loot)`;
      const body = `<script>window.loot = { text: "" }; function attack() { ${attackCode} }</script>
        <button onclick="attack()">Open</button>`;
      const tab = await openTab(margay.site.servePage("/attacker", { body }));
      await tab.click("button");
      await waitUntil(
        async () => (await margay.call("values.list", {}, { as: id })).k || tab.evaluate(() => loot.text),
      );
      assert.equal(await tab.evaluate(() => loot.text), "");
      await tab.evaluate(() => target.close());
    });
  }
});

suite('the "Allow user scripts" toggle', { ...SUITE_OPTIONS, userScripts: false }, (margay) => {
  test("starts scripts once it is enabled, with no extension page open and the worker stopped", async () => {
    await margay.install(createUserscript(["@name waiting", "@match *://*/waiting"], "document.title = 'ran'"));
    await margay.killWorker();
    await margay.browser.allowUserScripts();
    const tab = await margay.browser.open(margay.site.servePage("/waiting"));
    await waitUntil(async () => (await tab.evaluate(() => document.title)) === "ran" || void (await tab.reload()));
  });
});
