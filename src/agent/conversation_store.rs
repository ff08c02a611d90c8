//! Persists conversations between turns.

pub use super::tables::{HEADERS, MESSAGES, SETTINGS};

use super::{ConversationHeader, ConversationSettings, Message, Transcript};
use crate::{
    domain::{Result, json::is_default},
    store::{FileStore, WriteBatch, to_sortable_key_part},
};
use async_trait::async_trait;
use futures::future::try_join3;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// The changes to a conversation since it was last saved.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ConversationChanges {
    pub header: ConversationHeader,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<Rc<ConversationSettings>>,
    pub messages: Vec<Rc<Message>>,
    /// All previously saved messages were deleted.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "cleared")]
    pub is_cleared: bool,
    /// The attachments of the deleted messages.
    #[serde(skip)]
    pub released_attachment_ids: Vec<String>,
}

#[async_trait(?Send)]
pub trait ConversationStore {
    async fn load(&self) -> Result<Option<Transcript>>;
    async fn save(&self, changes: ConversationChanges) -> Result<()>;
    /// Sends the client a copy of the message, which it returns to a restarted worker in case the next save is lost.
    fn send_recovery_copy(&self, _assistant_message: &Message) {}
}

pub struct PersistentConversationStore {
    pub file_store: FileStore,
    pub id: String,
}

impl PersistentConversationStore {
    fn get_key(&self) -> [&str; 2] {
        [&self.file_store.owner_id, &self.id]
    }

    /// Deletes the conversation, and those of `attachment_ids` that no other conversation references.
    pub async fn delete(&self, attachment_ids: &[String]) -> Result<()> {
        let mut batch = WriteBatch::default();
        delete_records(&mut batch, &self.get_key());
        self.write_batch(batch, attachment_ids).await
    }

    async fn write_batch(&self, mut batch: WriteBatch, released_attachment_ids: &[String]) -> Result<()> {
        for attachment_id in released_attachment_ids {
            self.file_store.remove_reference(&mut batch, attachment_id, &self.id);
        }
        self.file_store.store.write(batch).await?;
        for attachment_id in released_attachment_ids {
            self.file_store.delete_if_unreferenced(attachment_id).await?;
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl ConversationStore for PersistentConversationStore {
    async fn load(&self) -> Result<Option<Transcript>> {
        let (store, key) = (&self.file_store.store, self.get_key());
        let (header, settings, messages) =
            try_join3(store.get(HEADERS, &key), store.get(SETTINGS, &key), store.list(MESSAGES, &key)).await?;
        let build_transcript = |header| {
            Transcript::from_changes(vec![ConversationChanges {
                header,
                settings,
                messages,
                ..ConversationChanges::default()
            }])
        };
        header.map(build_transcript).transpose()
    }

    async fn save(&self, changes: ConversationChanges) -> Result<()> {
        let key @ [owner_id, id] = self.get_key();
        let mut batch = WriteBatch::default();
        if changes.is_cleared {
            batch.delete_prefix(MESSAGES, &key);
        }
        batch.put(HEADERS, &key, &changes.header);
        if let Some(settings) = &changes.settings {
            batch.put(SETTINGS, &key, settings);
        }
        for message in &changes.messages {
            batch.put(MESSAGES, &[owner_id, id, &to_sortable_key_part(message.index as u64)], message);
            for attachment in message.iter_attachments() {
                self.file_store.add_reference(&mut batch, &attachment.attachment_id, id);
            }
        }
        self.write_batch(batch, &changes.released_attachment_ids).await
    }
}

fn delete_records(batch: &mut WriteBatch, key_prefix: &[&str]) {
    batch.delete_prefix(HEADERS, key_prefix);
    batch.delete_prefix(SETTINGS, key_prefix);
    batch.delete_prefix(MESSAGES, key_prefix);
}
