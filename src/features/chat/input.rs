//! Validates a caller's input, and converts it to the user message that is stored and sent.

use super::{
    send::ChatOptions,
    session::{ConversationSession, SharedTranscript},
    skill_call,
};
use crate::{
    agent::Message,
    domain::{Attachment, ContentBlock, Error, MessageContent, Result, limits},
    features::{
        masking::{MaskCoverage, MaskingFilter},
        skills::definition::starts_with_slash,
    },
    store::{FileInfo, FileStore},
};

/// Rejects empty or oversized `content`. With `options.skill_call`, blank text is replaced by `/slug`.
pub fn validate_content(content: &mut MessageContent, options: &ChatOptions) -> Result<()> {
    if let Some(skill_call) = &options.skill_call
        && options.get_command_text(content).is_some_and(|text| text.trim().is_empty())
    {
        *content = MessageContent::Text(format!("/{}", skill_call.slug));
    }
    let text = content.to_text();
    let attached_text_lengths =
        options.attachments.iter().map(|block| if let ContentBlock::Text { text } = block { text.len() } else { 0 });
    limits::MESSAGE_TEXT_SIZE.check(text.len() + attached_text_lengths.sum::<usize>())?;
    if text.trim().is_empty() && content.iter_attachments().next().is_none() && options.attachments.is_empty() {
        return Err(Error::invalid_field("content", "The message is empty. Give some text or an attachment."));
    }
    Ok(())
}

pub async fn prepare_message(
    session: &ConversationSession,
    transcript: &SharedTranscript,
    raw_input: MessageContent,
    options: &ChatOptions,
) -> Result<Message> {
    let call = &session.call;
    if let Some(text) = options.get_command_text(&raw_input)
        && (options.skill_call.is_some() || starts_with_slash(text))
    {
        return skill_call::prepare_slash_message(session, transcript, text, options).await;
    }
    let attachments = options.attachments.clone();
    let raw_input = match raw_input {
        MessageContent::Text(text) => MessageContent::with_blocks(text, attachments),
        MessageContent::Blocks(blocks) => MessageContent::Blocks([blocks, attachments].concat()),
    };
    let content = snapshot_attachments(session, raw_input.clone()).await?;
    let filter = MaskingFilter::for_caller(&call.core, &call.caller, MaskCoverage::AllInput).await?;
    let content = content.map_payloads(|text| filter.apply(&mut transcript.borrow_mut().placeholders, text));
    Ok(Message { raw_input: (content != raw_input).then_some(raw_input), content, ..Message::default() })
}

pub async fn require_attachment(file_store: &FileStore, attachment: &Attachment) -> Result<FileInfo> {
    let id = &attachment.attachment_id;
    let advice = "Use conv.upload(), or write it to uploads/ with CAT.agent.opfs.write()";
    file_store
        .get_attachment(id)
        .await?
        .ok_or_else(|| Error::not_found(format!("There is no attachment \"{id}\". {advice}.")))
}

pub async fn snapshot_attachments(
    session: &ConversationSession,
    mut content: MessageContent,
) -> Result<MessageContent> {
    let file_store = session.call.core.get_file_store(&session.call.caller);
    for attachment in iter_attachments_mut(&mut content) {
        let file = require_attachment(&file_store, attachment).await?;
        if !session.is_client_stored {
            snapshot_attachment(&file_store, attachment, &file).await?;
        }
    }
    Ok(content)
}

/// Snapshots the attachments of a transcript that is about to be stored, and returns the messages that changed.
pub async fn snapshot_history_attachments(
    file_store: &FileStore,
    transcript: &SharedTranscript,
) -> Result<Vec<Message>> {
    let (messages, mut changed_messages) = (transcript.borrow().messages().to_vec(), Vec::new());
    for message in messages.iter().filter(|message| message.content.iter_attachments().next().is_some()) {
        let mut content = message.content.clone();
        for attachment in iter_attachments_mut(&mut content) {
            if let Some(file) = file_store.get_attachment(&attachment.attachment_id).await? {
                snapshot_attachment(file_store, attachment, &file).await?;
            }
        }
        if content != message.content {
            let mut message = Message::clone(message);
            message.raw_input.get_or_insert(std::mem::replace(&mut message.content, content));
            changed_messages.push(message);
        }
    }
    Ok(changed_messages)
}

/// Copies `file` to an attachment of the conversation, since a script may overwrite or delete its own upload.
async fn snapshot_attachment(file_store: &FileStore, attachment: &mut Attachment, file: &FileInfo) -> Result<()> {
    if !file.is_attachment {
        let name = attachment.name.as_ref().unwrap_or(&attachment.attachment_id);
        *attachment =
            file_store.store_attachment(name, &attachment.mime_type, &file_store.read_bytes(file).await?).await?;
    }
    Ok(())
}

fn iter_attachments_mut(content: &mut MessageContent) -> impl Iterator<Item = &mut Attachment> {
    let blocks = if let MessageContent::Blocks(blocks) = content { blocks.as_mut_slice() } else { &mut [] };
    blocks.iter_mut().filter_map(|block| match block {
        ContentBlock::Text { .. } => None,
        ContentBlock::Image(attachment) | ContentBlock::File(attachment) | ContentBlock::Audio(attachment) => {
            Some(attachment)
        }
    })
}
