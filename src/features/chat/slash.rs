//! Slash commands. `/name` resolves to a script's command first, then to a built-in command, then to a skill.

use super::session::{ConversationSession, SharedTranscript};
use crate::{
    agent::ChatReply,
    domain::{Error, Model, Result, text},
    features::{
        models::{MODELS, ModelSettings},
        skills::{
            self,
            definition::{COMMANDS, SlashCommand, find_command, split_slash},
        },
    },
    host::on_demand,
};
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct CommandRun<'a> {
    name: &'a str,
    args: &'a str,
}

pub fn find_script_command<'a>(raw_input: &'a str, commands: &'a [String]) -> Option<CommandRun<'a>> {
    let SlashCommand { name, rest } = split_slash(raw_input)?;
    let name = commands.iter().find(|command| command.strip_prefix('/') == Some(name))?;
    Some(CommandRun { name, args: rest.trim() })
}

on_demand!(
    agent,
    /// Returns `None` if `raw_input` names no built-in command.
    pub async fn run_built_in_command<'a>(
        session: &'a ConversationSession,
        transcript: &'a SharedTranscript,
        raw_input: &'a str,
        script_commands: &'a [String],
    ) -> Result<Option<ChatReply>> {
        let Some(SlashCommand { name, rest }) = split_slash(raw_input) else { return Ok(None) };
        let Some(command) = find_command(name) else { return Ok(None) };
        if command.rejects_text(rest) {
            let slug = command.slug;
            let reason = format!(
                "/{slug} takes no text, so it was not run and nothing was sent. Send /{slug} alone to run it, or \
                 remove the slash to send the message."
            );
            return Err(Error::invalid_field("content", reason));
        }
        let text = match command.slug {
            "model" => run_model_command(session, transcript, rest.trim()).await?,
            "help" => run_help_command(session, script_commands).await?,
            _ => run_clear_command(session, transcript).await?,
        };
        Ok(Some(ChatReply::from_command_output(text)))
    }
);

async fn run_clear_command(session: &ConversationSession, transcript: &SharedTranscript) -> Result<String> {
    transcript.borrow_mut().clear();
    session.commit_transcript(transcript).await?;
    Ok("The conversation is cleared.".into())
}

async fn run_model_command(
    session: &ConversationSession,
    transcript: &SharedTranscript,
    query: &str,
) -> Result<String> {
    let models = session.call.core.store.get_setting(MODELS).await?;
    if query.is_empty() {
        let current_id = &transcript.borrow().header.model_id;
        let format_line = |Model { id, name, .. }: &Model| {
            format!("- {id}: {name}{}\n", if id == current_id { " (in use)" } else { "" })
        };
        return Ok(models.models.iter().map(format_line).collect::<String>() + "\nSwitch with /model and a name.");
    }
    let model = find_model(&models, query)?;
    transcript.borrow_mut().header.model_id.clone_from(&model.id);
    session.commit_transcript(transcript).await?;
    Ok(format!("This conversation now uses {}.", model.name))
}

/// Matches `query` by id, then by full name, then by a substring that is unique to one model.
fn find_model<'a>(models: &'a ModelSettings, query: &str) -> Result<&'a Model> {
    let lowercase_query = query.to_lowercase();
    let filter_by_name = |is_match: &dyn Fn(&str) -> bool| -> Vec<&Model> {
        let has_name = |model: &&Model| {
            [&model.id, &model.name, &model.api_model_name].iter().any(|name| is_match(&name.to_lowercase()))
        };
        models.models.iter().filter(has_name).collect()
    };
    let exact_matches =
        models.get(query).map_or_else(|| filter_by_name(&|name| name == lowercase_query), |model| vec![model]);
    let candidates =
        if exact_matches.is_empty() { filter_by_name(&|name| name.contains(&lowercase_query)) } else { exact_matches };
    match candidates[..] {
        [] => models.resolve_model(Some(&text::truncate_with_ellipsis(query, 100))),
        [model] => Ok(model),
        _ => {
            let ids = candidates.iter().map(|model| model.id.as_str()).collect::<Vec<_>>().join(", ");
            Err(Error::invalid(format!("\"{query}\" matches several models. Use one of [{ids}].")).with_status(400))
        }
    }
}

async fn run_help_command(session: &ConversationSession, script_commands: &[String]) -> Result<String> {
    let is_unshadowed = |slug: &str| !script_commands.iter().any(|command| command.strip_prefix('/') == Some(slug));
    let mut lines: Vec<_> = script_commands.iter().map(|command| format!("- {command}")).collect();
    for command in COMMANDS.iter().filter(|command| is_unshadowed(command.slug)) {
        lines.push(format!("- /{}: {}", command.slug, command.description));
    }
    for skill in skills::list_callable_skills(&session.call.core, &session.call.caller).await? {
        if is_unshadowed(&skill.draft.slug) {
            lines.push(format!("- /{}", skill.draft.format_summary()));
        }
    }
    Ok(lines.join("\n"))
}
