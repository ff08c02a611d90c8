// `CAT.ui`, timed inside the userscript. Each time includes layout.
import { timeInScript } from "./timing.mjs";

const meta = ["@grant CAT.ui"];

function prepareMarkdownCalls(kilobytes) {
  const { body } = CAT.ui.createPanel();
  const section = "## Heading\n\nText with **emphasis**, `code` and a [link](https://a.test/).\n\n- One\n- Two\n\n";
  const text = section.repeat((kilobytes * 1024) / section.length);
  async function* streamText() {
    const { port1, port2 } = new MessageChannel();
    for (let offset = 0; offset < text.length; offset += 20) {
      // Each chunk arrives in its own task, as from a port.
      await new Promise((resolve) => {
        port1.onmessage = resolve;
        port2.postMessage(null);
      });
      yield text.slice(offset, offset + 20);
    }
  }
  const renderSource = (source) => CAT.ui.renderMarkdown(body, source).then(() => body.scrollHeight);
  return { "a string": () => renderSource(text), "chunks of 20 characters": () => renderSource(streamText()) };
}

function preparePanelCalls(length) {
  return () => {
    const panels = Array.from({ length }, () => CAT.ui.createPanel({ title: "Panel" }));
    for (const panel of panels) panel.body.getBoundingClientRect();
    for (const panel of panels) panel.close();
  };
}

export const cases = [
  {
    name: "`CAT.ui.createPanel`, N times",
    size: 1,
    run: (margay, size) => timeInScript(margay, preparePanelCalls, size, { meta }),
  },
  {
    name: "`CAT.ui.renderMarkdown` of N KB",
    size: 10,
    run: (margay, size) => timeInScript(margay, prepareMarkdownCalls, size, { meta }),
  },
];
