import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { resolveFromRoot } from "../../extension/build/paths.mjs";
import { downloadFile } from "../../extension/demo/download.mjs";
import { readOptions } from "../../extension/demo/options.mjs";
import { createTemporaryDirectory } from "../../extension/launcher/processes.mjs";
import { API_KEY, createLatch, STALL, startModelServer, startSiteServer, waitUntil } from "./support/index.mjs";

describe("the demo", () => {
  /** Spawns the command that `./build.sh run` runs after building, in headless mode. */
  async function startDemo(context, ...replies) {
    const model = await startModelServer();
    context.after(() => model.close());
    model.reply(...replies);
    const { path } = createTemporaryDirectory("run");
    const demo = { model, stdout: "", stderr: "", screenshot: join(path, "demo.png"), scratch: join(path, "t") };
    mkdirSync(demo.scratch);
    const { PATH, HOME, CHROMIUM } = process.env;
    const flags = ["--base-url", model.baseUrl, "--model", "scripted", "--screenshot", demo.screenshot, "--headless"];
    demo.child = spawn(process.execPath, [resolveFromRoot("extension/demo/main.mjs"), ...flags], {
      env: { PATH, HOME, CHROMIUM, TMPDIR: demo.scratch, MARGAY_API_KEY: API_KEY },
    });
    context.after(() => demo.child.kill());
    for (const stream of ["stdout", "stderr"]) {
      demo.child[stream].on("data", (text) => {
        demo[stream] += text;
      });
    }
    demo.exitCode = once(demo.child, "close").then(([code]) => code);
    demo.printed = (text) => waitUntil(() => demo.stdout.includes(text) || demo.child.exitCode, { timeoutMs: 90_000 });
    return demo;
  }

  test("prints the response as it streams, saves a screenshot and deletes its temporary files", async (context) => {
    const firstChunkPrinted = createLatch();
    const demo = await startDemo(context, ["Good ", firstChunkPrinted, "\u001b<b>morning</b>"]);
    await demo.printed("Good ");
    firstChunkPrinted.open();

    assert.equal(await demo.exitCode, 0, demo.stderr);
    assert.equal(demo.stdout, "Good <b>morning</b>\n");
    assert.equal(readFileSync(demo.screenshot).toString("latin1", 1, 4), "PNG");
    assert.deepEqual(
      demo.model.requests.map(({ headers }) => headers.authorization),
      [`Bearer ${API_KEY}`],
    );
    assert.deepEqual(readdirSync(demo.scratch), []);
  });

  test("fails on an invalid key without printing it", async (context) => {
    const demo = await startDemo(context, { status: 401, body: { error: { message: `Incorrect key: ${API_KEY}` } } });
    assert.equal(await demo.exitCode, 1);
    assert.match(demo.stderr, /error: .*key/i);
    assert.ok(!(demo.stdout + demo.stderr).includes(API_KEY));
  });

  test("terminates the browser and deletes the profile on Ctrl+C", async (context) => {
    const demo = await startDemo(context, ["Good ", STALL]);
    await demo.printed("Good ");
    demo.child.kill("SIGINT");
    assert.equal(await demo.exitCode, 130, demo.stderr);
    await waitUntil(() => demo.model.requests[0].aborted);
    assert.deepEqual(readdirSync(demo.scratch), []);
  });
});

describe("the demo's options", () => {
  const parseProvider = (args, env = {}) => readOptions(args, env).provider;

  test("use a vendor's key only when --provider names that vendor, and only with its default base URL", () => {
    const env = { OPENAI_API_KEY: "sk-1\n" };
    assert.equal(parseProvider([], env), undefined);
    assert.equal(parseProvider(["--provider", "OpenAI"], env).apiKey, "sk-1");
    assert.equal(parseProvider(["--provider=openai", "--base-url=http://llm.test", "--model=m"], env).apiKey, "");
  });

  test("prefer a flag to its environment variable", () => {
    const env = { MARGAY_BASE_URL: "http://llm.test", MARGAY_MODEL: "a", MARGAY_WIRE: "gemini", MARGAY_API_KEY: "k" };
    assert.deepEqual(parseProvider(["--model=b"], env), {
      wire: "gemini",
      baseUrl: "http://llm.test",
      model: "b",
      apiKey: "k",
    });
  });

  test("report a missing or invalid option by name", () => {
    assert.throws(() => parseProvider(["--provider=anthropic"]), /Set ANTHROPIC_API_KEY/);
    assert.throws(() => parseProvider(["--provider=constructor"]), /one of openai, anthropic, gemini/);
    assert.throws(() => parseProvider(["--base-url=http://llm.test"]), /needs --model/);
    assert.throws(() => parseProvider(["--model=m"]), /Add --provider or --base-url/);
    assert.throws(
      () => parseProvider(["sk-secret"]),
      ({ message }) => /Usage/.test(message) && !/sk-secret/.test(message),
    );
  });
});

const modelHub = await startSiteServer();
process.env.HF_ENDPOINT = modelHub.url();

describe("a model download", () => {
  after(() => modelHub.close());

  test("is fetched once", async () => {
    const path = join(createTemporaryDirectory("download").path, "whole.gguf");
    modelHub.route("/owner/model/resolve/main/whole.gguf", { body: "weights" });
    await downloadFile("owner/model", path);
    await downloadFile("owner/model", path);
    assert.equal(readFileSync(path, "utf8"), "weights");
    assert.equal(modelHub.requests.length, 1);
  });

  test("leaves no file when the response is an HTTP error, is truncated or is a login page", async () => {
    const directory = createTemporaryDirectory("download").path;
    modelHub.servePage("/owner/model/resolve/main/login.gguf");
    modelHub.route("/owner/model/resolve/main/cut.gguf", (_, response) => {
      response.writeHead(200, { "content-length": 100 }).write("half", () => response.destroy());
    });
    for (const name of ["missing.gguf", "login.gguf", "cut.gguf"]) {
      await assert.rejects(
        downloadFile("owner/model", join(directory, name)),
        /owner\/model could not be downloaded \(.+\)/,
      );
    }
    assert.deepEqual(readdirSync(directory), []);
  });
});
