import assert from "node:assert/strict";
import { test } from "node:test";
import { BOTH_BROWSERS, suite } from "./support/index.mjs";

suite("a page's text", BOTH_BROWSERS, (margay) => {
  test("keeps its exponents, in a selection too", async () => {
    await margay.call("skills.create", { slug: "page", template: "<{{pageText}}>", scope: "global" });
    await margay.call("skills.create", { slug: "selected", template: "<{{selection}}>", scope: "global" });
    margay.model.setDefaultReply("ok");
    const body = `<p>Room 105 is 3 × 10<sup>5</sup> km from the 1<sup>st</sup><span hidden>2<sup>8</sup></span>,
      or 10<sup>-3</sup> of 28.</p>`;
    await margay.run(
      async () => {
        const conversation = await CAT.agent.conversation.create();
        await conversation.chat("/page");
        const exponent = document.querySelector("sup");
        getSelection().setBaseAndExtent(exponent.previousSibling, "Room 105 is ".length, exponent.nextSibling, 3);
        await conversation.chat("/selected");
      },
      null,
      { page: { body } },
    );
    assert.deepEqual(
      margay.model.requests.map((request) => /^<(.*)>$/ms.exec(request.body.messages.at(-1).content)[1].trim()),
      ["Room 105 is 3 × 10^5 km from the 1st, or 10^(-3) of 28.", "3 × 10^5 km"],
    );
  });
});
