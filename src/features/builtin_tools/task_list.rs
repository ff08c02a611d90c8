//! Tools for the model's to-do list, which is stored with the conversation.

use crate::{
    agent::{TodoItem, ToolOutput},
    domain::{Error, Result, json, text},
    features::tools::{ToolContext, ToolDefinition, ToolEffect, parse_arguments},
};
use futures::future::{LocalBoxFuture, ready};
use serde::Deserialize;
use serde_json::Value;

const MAX_TASKS: usize = 200;
const TASK_ID_PROPERTIES: &str = r#"{"task_id":{"type":"string"}}"#;

pub const TOOLS: &[ToolDefinition] = &[
    ToolDefinition {
        name: "create_task",
        description: "Adds a step to your to-do list.",
        properties: r#"{"subject":{"type":"string"},"description":{"type":"string"}}"#,
        required: &["subject"],
        is_listed: false,
        effect: ToolEffect::Mutation,
        handler: |scope, request| run_list_action(scope, request, create_task),
    },
    ToolDefinition {
        name: "update_task",
        description: "Changes a step of your to-do list.",
        properties: r#"{"task_id":{"type":"string"},"status":{"enum":["pending","in_progress","completed"]},"subject":{"type":"string"},"description":{"type":"string"}}"#,
        required: &["task_id"],
        is_listed: false,
        effect: ToolEffect::Mutation,
        handler: |scope, request| run_list_action(scope, request, |tasks, task| update_task(tasks, task)),
    },
    ToolDefinition {
        name: "get_task",
        description: "Reads a step of your to-do list.",
        properties: TASK_ID_PROPERTIES,
        required: &["task_id"],
        is_listed: false,
        effect: ToolEffect::None,
        handler: |scope, request| {
            run_list_action(scope, request, |tasks, task| Ok(json::to_string(&tasks[task.find_index(tasks)?])))
        },
    },
    ToolDefinition {
        name: "list_tasks",
        description: "Reads your to-do list.",
        properties: "{}",
        required: &[],
        is_listed: false,
        effect: ToolEffect::None,
        handler: |scope, request| run_list_action(scope, request, |tasks, _| Ok(json::to_string(tasks))),
    },
    ToolDefinition {
        name: "delete_task",
        description: "Removes a step from your to-do list.",
        properties: TASK_ID_PROPERTIES,
        required: &["task_id"],
        is_listed: false,
        effect: ToolEffect::Mutation,
        handler: |scope, request| {
            run_list_action(scope, request, |tasks, task| Ok(json::to_string(&tasks.remove(task.find_index(tasks)?))))
        },
    },
];

#[derive(Deserialize)]
struct TaskArguments {
    task_id: Option<String>,
    subject: Option<String>,
    description: Option<String>,
    status: Option<String>,
}

type TaskListAction = fn(&mut Vec<TodoItem>, TaskArguments) -> Result<String>;

fn run_list_action(
    scope: &ToolContext,
    request: Value,
    action: TaskListAction,
) -> LocalBoxFuture<'_, Result<ToolOutput>> {
    let result =
        parse_arguments(request).and_then(|task| scope.update_tool_state(|scratch| action(&mut scratch.tasks, task)));
    Box::pin(ready(result.map(|json| scope.restore_placeholders(&json))))
}

fn create_task(tasks: &mut Vec<TodoItem>, request: TaskArguments) -> Result<String> {
    if tasks.len() >= MAX_TASKS {
        return Err(Error::invalid(format!("The task list is limited to {MAX_TASKS} tasks. Call delete_task first.")));
    }
    let id = (tasks.last().and_then(|last| last.id.parse().ok()).unwrap_or(0_u64) + 1).to_string();
    tasks.push(TodoItem { id: id.clone(), status: "pending".into(), ..TodoItem::default() });
    update_task(tasks, TaskArguments { task_id: Some(id), status: None, ..request })
}

fn update_task(tasks: &mut [TodoItem], request: TaskArguments) -> Result<String> {
    let index = request.find_index(tasks)?;
    let task = &mut tasks[index];
    let fields = [
        (&mut task.subject, request.subject),
        (&mut task.description, request.description),
        (&mut task.status, request.status),
    ];
    for (field, new_value) in fields {
        if let Some(new_value) = new_value {
            *field = text::truncate_with_ellipsis(&new_value, 2000);
        }
    }
    Ok(json::to_string(task))
}

impl TaskArguments {
    fn find_index(&self, tasks: &[TodoItem]) -> Result<usize> {
        let index = tasks.iter().position(|task| Some(&task.id) == self.task_id.as_ref());
        index.ok_or_else(|| Error::not_found("Invalid task_id: no such task. Call list_tasks for the ids."))
    }
}
