//! Builds the user message for a skill call: resolves the skill, binds and masks its arguments, and renders its
//! template.

use super::{
    input::snapshot_attachments,
    send::ChatOptions,
    session::{ConversationSession, SharedTranscript},
    skill_input::{self, SkillInput},
};
use crate::{
    agent::Message,
    domain::{MessageContent, Result},
    features::{
        masking::{MaskCoverage, MaskingFilter},
        skills::{
            self,
            definition::{self, PageValues, PageVariable, SkillDraft, split_slash},
        },
    },
    host::on_demand,
    worker::PortCall,
};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::borrow::Cow;

/// Selects a skill explicitly, regardless of the message text.
#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct SkillCall {
    pub slug: String,
    #[cfg_attr(not(target_arch = "wasm32"), ts(optional, type = "Record<string, unknown>"))]
    params: Option<Map<String, Value>>,
}

on_demand!(
    agent,
    /// The message contains `text`, the rendered skill, and the attachments that were not bound to a parameter, in that
    /// order. A name that resolves to no skill yields a plain message, which is still masked.
    pub async fn prepare_slash_message<'a>(
        session: &'a ConversationSession,
        transcript: &'a SharedTranscript,
        text: &'a str,
        options: &'a ChatOptions,
    ) -> Result<Message> {
        let PortCall { core, caller, .. } = &session.call;
        let (explicit_call, slash) = (options.skill_call.as_ref(), split_slash(text));
        let name = explicit_call
            .map_or_else(|| slash.as_ref().map_or("", |slash| slash.name), |explicit_call| &explicit_call.slug);
        let skill = skills::resolve_skill(core, caller, name).await?;
        if skill.is_none() && explicit_call.is_some() {
            return Err(skills::create_unavailable_error(name));
        }
        let filter = MaskingFilter::for_caller(core, caller, MaskCoverage::Skills).await?;
        let template_filter = MaskingFilter::for_caller(core, caller, MaskCoverage::AllInput).await?;
        let mut inputs = skill_input::read_inputs(&core.get_file_store(caller), &options.attachments).await?;

        // Cloned, so that a failed call adds no secret to the transcript.
        let mut placeholders = transcript.borrow().placeholders.clone();
        let mut message = Message::default();
        let mut sent_text = filter.apply(&mut placeholders, text);
        if let Some(skill) = skill {
            let mut draft = Cow::Borrowed(&skill.draft);
            if let Cow::Owned(quoted) = placeholders.escape_placeholders(&skill.draft.template) {
                draft.to_mut().template = quoted;
            }
            template_filter.register_values(&mut placeholders, &skill.draft.template);
            let mut call = create_call(&draft, explicit_call, slash.map_or("", |slash| slash.rest));
            let page_values = bind_call(&session.call, &mut call, &mut inputs).await?;
            let entry = call.render(&page_values, &skills::generate_nonce(core), &mut |value| {
                filter.apply(&mut placeholders, value)
            })?;
            sent_text = format!("{}\n\n{entry}", definition::escape_markers(&sent_text));
            message.page_inputs = skill_input::list_page_inputs(&call, &page_values);
        }
        inputs
            .iter()
            .flat_map(SkillInput::list_file_texts)
            .for_each(|text| filter.register_values(&mut placeholders, text));
        let blocks = MessageContent::Blocks(inputs.iter().map(|input| input.get_block().clone()).collect());
        let blocks =
            snapshot_attachments(session, blocks.map_payloads(|text| filter.apply(&mut placeholders, text))).await?;
        transcript.borrow_mut().placeholders = placeholders;

        message.content = MessageContent::with_blocks(sent_text, blocks.as_blocks().into());
        let raw_input = MessageContent::with_blocks(text.into(), options.attachments.clone());
        message.raw_input = (raw_input != message.content).then_some(raw_input);
        Ok(message)
    }
);

fn create_call<'a>(
    draft: &'a SkillDraft,
    explicit_call: Option<&SkillCall>,
    rest: &'a str,
) -> definition::SkillInvocation<'a> {
    match explicit_call {
        Some(explicit_call) => {
            definition::SkillInvocation::from_params(draft, explicit_call.params.as_ref().unwrap_or(&Map::new()))
        }
        None => definition::SkillInvocation::from_arguments_text(draft, rest),
    }
}

/// Binds the attachments, and returns the page variables that the remaining parameters need.
async fn bind_call(
    port_call: &PortCall,
    call: &mut definition::SkillInvocation<'_>,
    inputs: &mut Vec<SkillInput>,
) -> Result<PageValues> {
    let attached_values = skill_input::get_attached_page_values(inputs);
    skill_input::bind_inputs(call, inputs);
    let mut variables = call.list_page_variables();
    if variables.iter().any(|variable| matches!(variable, PageVariable::Selection | PageVariable::Text)) {
        // The title and URL label the page text in the message's `pageInputs`.
        let labels =
            [PageVariable::Title, PageVariable::Url].map(|label| (!variables.contains(&label)).then_some(label));
        variables.extend(labels.into_iter().flatten());
    }
    variables.retain(|variable| !attached_values.contains_key(variable));
    let mut page_values = skills::read_page_values(port_call, variables).await?;
    page_values.extend(attached_values);
    Ok(page_values)
}
