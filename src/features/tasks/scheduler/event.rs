//! Dispatches an event-mode task to exactly one listening page, so that its handler runs once.

use crate::{
    domain::{Error, Millis, Result},
    features::tasks::ActiveRun,
    worker::{Core, PortClient, reconnect},
};
use futures::{StreamExt, stream::FuturesUnordered};
use serde::Serialize;
use std::rc::Rc;

const DISCOVERY_TIMEOUT_MS: Millis = 5000;
const LISTENER_TIMEOUT_MS: Millis = 5 * 60_000;

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct TaskTrigger {
    task_id: String,
    name: String,
    crontab: String,
    triggered_at: Millis,
}

pub async fn dispatch_task_event(
    core: &Rc<Core>,
    ActiveRun { task, run, stop_signal, .. }: &mut ActiveRun,
) -> Result<()> {
    let Some(client) = core
        .host
        .with_timeout(DISCOVERY_TIMEOUT_MS, find_listening_client(core, &task.owner, &task.id))
        .await
        .flatten()
    else {
        task.missed_at = Some(run.started_at);
        return Err(Error::invalid("No open page was listening. The next one to listen gets this event."));
    };
    let (task_id, name, crontab) = (task.id.clone(), task.name.clone(), task.crontab.clone());
    let trigger = TaskTrigger { task_id, name, crontab, triggered_at: run.started_at };
    let result = stop_signal
        .run_until_aborted(
            core.host.with_timeout(LISTENER_TIMEOUT_MS, client.invoke_callback::<()>(None, "task.trigger", &trigger)),
        )
        .await?;
    result.unwrap_or_else(|| Err(Error::invalid("The task's listener timed out after 5 minutes.")))
}

/// Returns the first of the script's pages to report a listener for `task_id`.
async fn find_listening_client(core: &Rc<Core>, script_id: &str, task_id: &str) -> Option<Rc<PortClient>> {
    let query_client = async |client: Rc<PortClient>| {
        (client.invoke_callback(None, "task.listens", &task_id).await == Ok(true)).then_some(client)
    };
    let clients = reconnect::connect_in_browsing_mode(core, script_id, false).await;
    let mut responses: FuturesUnordered<_> = clients.into_iter().map(query_client).collect();
    loop {
        if let Some(client) = responses.next().await? {
            return Some(client);
        }
    }
}
