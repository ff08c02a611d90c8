// Lets an external harness configure the built extension, through the requests that the management page sends.
import { resolveFromRoot } from "../../extension/build/paths.mjs";
import { sendRequest } from "../../extension/launcher/management-client.mjs";

export const extensionDir = resolveFromRoot("dist/chromium");

export async function connect(context, extensionId) {
  const page = await context.newPage();
  await page.goto(`chrome-extension://${extensionId}/manage.html`);
  return {
    addModel: (model) => sendRequest(page, "models.save", { model }),
    installScript: (source) => sendRequest(page, "scripts.install", { source }),
    addSkill: (draft) => sendRequest(page, "skills.create", { ...draft, scope: "global" }),
    close: () => page.close(),
  };
}
