use crate::{
    agent::ToolOutput,
    domain::Result,
    features::{
        permissions::prompts::{self, PromptContent, PromptResponse},
        tools::{ToolContext, ToolDefinition, ToolEffect, parse_arguments},
    },
};
use serde::Deserialize;
use serde_json::{Value, json};

pub const TOOLS: &[ToolDefinition] = &[ToolDefinition {
    name: "ask_user",
    description: "Asks the user a question, with or without options to choose from.",
    properties: r#"{"question":{"type":"string"},"options":{"type":"array","items":{"type":"string"}},"multiple":{"type":"boolean"}}"#,
    required: &["question"],
    is_listed: true,
    effect: ToolEffect::Mutation,
    handler: |scope, request| Box::pin(prompt_user(scope, request)),
}];

#[derive(Default, Deserialize)]
#[serde(default)]
struct AskUserArguments {
    question: String,
    options: Vec<String>,
    #[serde(rename = "multiple")]
    allows_multiple: bool,
}

async fn prompt_user(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let AskUserArguments { question, options, allows_multiple } = parse_arguments(request)?;
    let question = PromptContent::UserInput { question, options, allows_multiple };
    let result = match prompts::show_prompt(&scope.core, &scope.caller, question, 5 * 60_000).await? {
        Some(PromptResponse::Text(response_text)) => json!({ "answer": response_text }),
        Some(_) => json!({ "answer": null, "reason": "declined" }),
        None => json!({ "answer": null, "reason": "timeout" }),
    };
    Ok(scope.restore_placeholders(&result.to_string()))
}
