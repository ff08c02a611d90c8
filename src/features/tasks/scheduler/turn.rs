//! Runs a task's model turn through the conversation API, with a client that has no port.

use crate::{
    agent::get_error_usage,
    domain::{Error, Result, StopReason, text},
    features::{
        chat::{self, ChatRequest, TurnOverrides, manage},
        models::MODELS,
        tasks::ActiveRun,
    },
    provider::explain_incomplete,
    worker::{Caller, Core, PortCall, PortClient},
};
use std::rc::Rc;

pub async fn run_task_turn(
    core: &Rc<Core>,
    caller: &Caller,
    ActiveRun { task, run, stop_signal, .. }: &mut ActiveRun,
) -> Result<()> {
    if let Some(model_id) = &task.model_id
        && core.store.get_setting(MODELS).await?.get(model_id).is_none()
    {
        return Err(Error::not_found("The task's model was removed. Choose another in the task's settings."));
    }
    let client = PortClient::new_detached(core.host.clone());
    let call =
        PortCall { id: 0, core: core.clone(), client, caller: caller.clone(), abort_signal: stop_signal.clone() };
    let id = task.conversation_id.clone().unwrap_or_else(|| core.host.generate_random_id());
    let settings = TurnOverrides {
        model: task.model_id.clone(),
        skills: task.skills.clone(),
        max_iterations: Some(task.max_iterations),
    };
    manage::ensure_conversation(&call, &id, task.conversation_id.is_none().then(|| task.name.clone()), &settings)
        .await?;
    run.conversation_id = Some(id.clone());
    let prompt = task.prompt.clone().unwrap_or_default();
    let result =
        chat::send_message(call, ChatRequest::new_unattended(id, core.host.generate_random_id(), prompt, settings))
            .await;
    let reply = result.inspect_err(|error| run.usage = get_error_usage(error))?;
    let response_preview = text::truncate_with_ellipsis(reply.content.to_text().trim(), 300);
    // An empty response with a normal stop reason is a success: the task had nothing to report.
    let cause = explain_incomplete(reply.stop_reason, response_preview.is_empty())
        .filter(|_| reply.stop_reason != StopReason::Stop);
    (run.response_preview, run.usage) = (Some(response_preview), Some(reply.usage));
    cause.map_or(Ok(()), |cause| Err(Error::api(cause)))
}
