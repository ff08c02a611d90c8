/** Runs as a userscript until its tab closes: requests turn plans from the test, runs them, and reports the results. */
export async function runConversationScript({ options, finalAction }, { callTest, sleep, collectChunks }) {
  const handleToolCall = async ({ token }) => {
    await sleep(await callTest({ toolToken: token }));
    return { content: `Result of ${token}`, attachments: [{ name: token, mimeType: "text/plain", data: token }] };
  };
  const tools = [
    { name: "step", handler: handleToolCall },
    { name: "leap", handler: handleToolCall, parallel: true },
  ];
  await callTest({ currentStep: "create" });
  const conversation = await CAT.agent.conversation.create({ ...options, tools });

  async function runTurn({ prompt, isStreaming, hasUpload, model, cancelDelayMs }) {
    const file = hasUpload && (await conversation.upload(new Blob([prompt], { type: "text/plain" }), prompt));
    const content = file ? [{ type: "text", text: prompt }, file] : prompt;
    const settings = { model, signal: cancelDelayMs && AbortSignal.timeout(cancelDelayMs) };
    if (!isStreaming) {
      const toErrorResult = ({ errorCode = "no code", message }) => ({ errorCode, error: message });
      return conversation.chat(content, settings).catch(toErrorResult);
    }
    const chunks = await collectChunks(conversation.chatStream(content, settings));
    const lastRound = chunks.slice(chunks.findLastIndex(({ type }) => type === "new_message") + 1);
    const deltas = lastRound.filter(({ type }) => type === "content_delta");
    return { ...chunks.at(-1), content: deltas.map((delta) => delta.content).join("") };
  }

  if (options.background) await collectChunks(conversation.attach());
  for (let turn = await callTest({}); turn;) {
    if (turn.navigateDelayMs !== undefined) setTimeout(() => location.assign("/elsewhere"), turn.navigateDelayMs);
    const pendingRename = turn.shouldRename && sleep(5).then(() => conversation.update({ title: "Renamed" }));
    const turnResult = await runTurn(turn);
    await pendingRename;
    turn = await callTest({ settledPrompt: turn.prompt, turnResult });
  }
  const messages = await conversation.getMessages();
  await callTest({ messages });
  if (finalAction === "fork") await (await conversation.fork()).delete();
  else if (finalAction) await conversation[finalAction]();
}
