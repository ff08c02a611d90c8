// The `CAT.agent` APIs for files, pages, tasks, MCP and models, timed inside the userscript.
import { createMinimalMcpHandler } from "../e2e/support/plain-mcp.mjs";
import { respondToPromptByRoute } from "../e2e/support/prompts.mjs";
import { timePageRender } from "./page-timing.mjs";
import { timeInScript } from "./timing.mjs";

async function prepareOpfsCalls(length) {
  const { opfs } = CAT.agent;
  await Promise.all(Array.from({ length }, (_, index) => opfs.write(`notes/${index}.txt`, "A note")));
  return {
    "`opfs.list`": () => opfs.list("notes"),
    "`opfs.delete` of one": (runIndex) => opfs.delete(`notes/${runIndex}.txt`),
  };
}

function prepareDomCalls() {
  const { dom } = CAT.agent;
  return {
    "`readPage`": () => dom.readPage(),
    "`listTabs`": () => dom.listTabs(),
    "`waitFor`": () => dom.waitFor("input"),
    "`fill`": (runIndex) => dom.fill("input", `Text ${runIndex}`),
    "`click`": () => dom.click("button"),
    "`scroll`": () => dom.scroll("down"),
    "`executeScript`": () => dom.executeScript("return [...document.querySelectorAll('p')].map((p) => p.textContent)"),
    "`screenshot`": () => dom.screenshot(),
    "a monitor, while each gains a child": async () => {
      await dom.startMonitor();
      for (const paragraph of document.querySelectorAll("p")) paragraph.append(paragraph.children[0].cloneNode(true));
      await dom.peekMonitor();
      await dom.stopMonitor();
    },
    "`navigate`": (runIndex) => dom.navigate(`${location.pathname.replace(/^/, location.origin)}?${runIndex}`),
  };
}

async function prepareTaskCalls(length) {
  const { task } = CAT.agent;
  const createTask = (name) => task.create({ name, crontab: "0 9 29 2 *", prompt: "Go" });
  const tasks = await Promise.all(Array.from({ length }, (_, index) => createTask(`Task ${index}`)));
  return {
    "`remove`": () => task.remove(tasks.pop().id),
    "`create`": (runIndex) => createTask(`New ${runIndex}`),
    "`list`": () => task.list(),
    "`get`": (runIndex) => task.get(tasks[runIndex].id),
    "`update`": (runIndex) => task.update(tasks[runIndex].id, { crontab: "0 10 29 2 *" }),
    "`runNow`": (runIndex) => task.runNow(tasks[runIndex].id),
    "`listRuns`": (runIndex) => task.listRuns(tasks[runIndex].id),
  };
}

async function prepareMcpCalls(url) {
  const { mcp } = CAT.agent;
  const { id } = await mcp.addServer({ name: "Server", url });
  return {
    "`listServers`": () => mcp.listServers(),
    "`testConnection`": () => mcp.testConnection(id),
    "`listTools`": () => mcp.listTools(id),
    "`listResources`": () => mcp.listResources(id),
    "`readResource` of N KB": () => mcp.readResource(id, "note://0"),
    "`listPrompts`": () => mcp.listPrompts(id),
    "`getPrompt` of N KB": () => mcp.getPrompt(id, "item0"),
    "a turn that is offered the tools": async () => (await CAT.agent.conversation.create()).chat("hi"),
  };
}

function createMcpHandler(length) {
  const createItem = (_, index) => ({
    name: `item${index}`,
    uri: `note://${index}`,
    description: "It does a thing. ".repeat(10),
  });
  const [items, text] = [Array.from({ length }, createItem), "x".repeat(length * 1024)];
  return createMinimalMcpHandler({
    "tools/list": () => ({ tools: items }),
    "resources/list": () => ({ resources: items }),
    "resources/read": ({ uri }) => ({ contents: [{ uri, text }] }),
    "prompts/list": () => ({ prompts: items }),
    "prompts/get": () => ({ messages: [{ role: "user", content: { type: "text", text } }] }),
  });
}

function prepareModelCalls() {
  const { model } = CAT.agent;
  return {
    "`list`": () => model.list(),
    "`get`": () => model.get("m1"),
    "`getDefault`": () => model.getDefault(),
    "`getSummary`": () => model.getSummary(),
  };
}

export const cases = [
  {
    name: "`opfs.write` and `read` of N KB",
    size: 500,
    run: (margay, kilobytes) =>
      timeInScript(
        margay,
        (kilobytes) => async () => {
          await CAT.agent.opfs.write("file.txt", "x".repeat(kilobytes * 1024));
          await CAT.agent.opfs.read("file.txt");
        },
        kilobytes,
      ),
  },
  {
    name: "N files in a directory",
    size: 100,
    async run(margay, count) {
      const measurements = await timeInScript(margay, prepareOpfsCalls, count);
      const [{ id }] = await margay.call("scripts.list");
      return {
        ...measurements,
        "the Files page": await timePageRender(margay, `manage.html#/files/${id}/notes`, ".list-row"),
      };
    },
  },
  {
    name: "`dom` on a page of N paragraphs",
    size: 500,
    run(margay, count) {
      const body = `${"<p>Some <b>text</b> here.</p>".repeat(count)}<input><button>Go</button>`;
      return timeInScript(margay, prepareDomCalls, null, { page: { body } });
    },
  },
  { name: "`task`, with N tasks", size: 10, run: (margay, count) => timeInScript(margay, prepareTaskCalls, count) },
  {
    name: "`mcp`, with N tools, resources and prompts",
    size: 100,
    async run(margay, count) {
      const url = margay.site.route("/mcp", createMcpHandler(count), { logged: false });
      const [measurements] = await Promise.all([
        timeInScript(margay, prepareMcpCalls, url),
        respondToPromptByRoute(margay, "once"),
      ]);
      return measurements;
    },
  },
  {
    name: "`model`, with N models",
    size: 5,
    async run(margay, count) {
      for (let index = 1; index < count; index++) await margay.addModel({ id: `m${index}` });
      return timeInScript(margay, prepareModelCalls);
    },
  },
];
