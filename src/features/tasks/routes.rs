//! Routes for `CAT.agent.task` and the Tasks section.

use super::{ScheduledTask, TaskOptions, TaskRun, scheduler};
use crate::{
    domain::Result,
    features::tasks,
    worker::{
        PortCall,
        route::{EmptyParams, IdParams, RouteAccess, routes},
    },
};
use serde::Deserialize;

const REQUIRED_ACCESS: RouteAccess = RouteAccess::Grant(scheduler::TASK_GRANT);

routes! {
    "tasks.listAll": RouteAccess::ExtensionPage => list_all_tasks,
    "tasks.stop": RouteAccess::ExtensionPage => stop_run,
    "tasks.list": REQUIRED_ACCESS => list_tasks,
    "tasks.create": REQUIRED_ACCESS => create_task,
    "tasks.update": REQUIRED_ACCESS => update_task,
    "tasks.remove": REQUIRED_ACCESS => remove_task,
    "tasks.runNow": REQUIRED_ACCESS => run_task_now,
    "tasks.runs": REQUIRED_ACCESS => list_runs,
    "tasks.listen": REQUIRED_ACCESS => handle_listener_added,
    types: scheduler::TaskTrigger
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct TaskUpdateRequest {
    id: String,
    options: TaskOptions,
}

async fn list_all_tasks(call: PortCall, _: EmptyParams) -> Result<Vec<ScheduledTask>> {
    scheduler::list_tasks_in_current_time_zone(&call.core, None).await
}

async fn list_tasks(call: PortCall, _: EmptyParams) -> Result<Vec<ScheduledTask>> {
    scheduler::list_tasks_in_current_time_zone(&call.core, Some(&call.caller.id)).await
}

async fn create_task(call: PortCall, options: TaskOptions) -> Result<ScheduledTask> {
    tasks::create_task(&call.core, &call.caller, options).await
}

async fn update_task(call: PortCall, TaskUpdateRequest { id, options }: TaskUpdateRequest) -> Result<ScheduledTask> {
    tasks::update_task(&call.core, &call.caller, &id, options).await
}

async fn remove_task(call: PortCall, IdParams { id }: IdParams) -> Result<bool> {
    tasks::remove_task(&call.core, &call.caller, &id).await
}

async fn run_task_now(call: PortCall, IdParams { id }: IdParams) -> Result<()> {
    tasks::reject_private_caller(&call.caller)?;
    scheduler::run_task_now(&call.core, &call.caller.id, &id).await
}

async fn stop_run(call: PortCall, IdParams { id }: IdParams) -> Result<()> {
    tasks::stop_run(&call.core, &call.caller.id, &id);
    Ok(())
}

async fn list_runs(call: PortCall, IdParams { id }: IdParams) -> Result<Vec<TaskRun>> {
    tasks::list_runs(&call.core, &call.caller.id, &id).await
}

/// Called when a page registers a listener. Delivers the missed event, if any.
async fn handle_listener_added(call: PortCall, IdParams { id }: IdParams) -> Result<()> {
    let has_missed_event = tasks::get_task(&call.core, &call.caller.id, &id).await?.missed_at.is_some();
    if has_missed_event && !call.caller.is_private() {
        scheduler::run_task_now(&call.core, &call.caller.id, &id).await?;
    }
    Ok(())
}
