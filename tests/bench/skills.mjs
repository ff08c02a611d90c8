// Benchmarks of calling, editing, listing, exporting and importing skills.
import { timeExport, timeImport, timePageRender } from "./page-timing.mjs";
import { timeInScript } from "./timing.mjs";

async function prepareSkillCalls(length) {
  const { skills, conversation } = CAT.agent;
  const createSkill = (slug) => skills.create({ slug, template: "Rewrite this: {{text}}" });
  await Promise.all(Array.from({ length }, (_, index) => createSkill(`s${index}`)));
  const runTurn = async (text) => (await conversation.create()).chat(text);
  // Warm-up: a service worker's first turns are slower, regardless of their content.
  for (let turnIndex = 0; turnIndex < 50; turnIndex++) await runTurn("/s7 warm up");
  return {
    "a plain turn": () => runTurn("s7 good morning"),
    "a skill call": () => runTurn("/s7 good morning"),
    "`skills.list`": () => skills.list(),
    "`skills.get`": () => skills.get("s7"),
    "`skills.test`": () => skills.test("s7", { text: "good morning" }),
    "`skills.update`": (runIndex) => skills.update("s7", { description: `Version ${runIndex}` }),
    "`skills.install`": (runIndex) => skills.install(`---\nname: s8\ndescription: A package\n---\nVersion ${runIndex}`),
    "`skills.create`": (runIndex) => createSkill(`new${runIndex}`),
    "`skills.remove`": (runIndex) => skills.remove(`new${runIndex}`),
  };
}

export const cases = [
  {
    name: "N skills",
    size: 100,
    async run(margay, skillCount) {
      const callMeasurements = await timeInScript(margay, prepareSkillCalls, skillCount, { runCount: 21 });
      const { measurement, bytes } = await timeExport(margay, "skills", "Export all");
      const importOptions = {
        name: "skills.json",
        bytes,
        buttonText: `Import ${skillCount}`,
        successText: `Skills imported: ${skillCount}`,
      };
      const importMeasurement = await timeImport(margay, "skills/import", importOptions);
      const listMeasurement = await timePageRender(margay, "manage.html#/skills", ".list-row");
      return {
        ...callMeasurements,
        "exporting them": measurement,
        "importing them": importMeasurement,
        "the Skills page": listMeasurement,
      };
    },
  },
];
