use super::{
    ConversationHeader, ConversationSettings, Message,
    response_cache::{CacheRecord, CacheSize, IndexEntry},
};
use crate::store::{
    backup_policy::{BackupKind, BackupPolicy, MergeUnit},
    schema::tables,
};
use std::rc::Rc;

const CONVERSATION_UNIT: MergeUnit = MergeUnit::KeyParts("conversation", 2);

tables! {
    /// Keyed by owner id and conversation id.
    HEADERS: ConversationHeader = "conversation" {
        backup: Some(BackupPolicy::new(BackupKind::Conversations, CONVERSATION_UNIT)),
        uninstall: Delete,
    }

    SETTINGS: Rc<ConversationSettings> = "conversation-settings" {
        backup: Some(BackupPolicy::new(BackupKind::Conversations, CONVERSATION_UNIT)),
        uninstall: Delete,
    }

    /// Keyed by owner id, conversation id and message index.
    MESSAGES: Rc<Message> = "message" {
        backup: Some(BackupPolicy::new(BackupKind::Conversations, CONVERSATION_UNIT)),
        uninstall: Delete,
    }

    /// Keyed by cache scope and request hash.
    CACHED_RESPONSES: CacheRecord = "cached-response" {
        backup: None,
        uninstall: Delete,
    }

    /// The eviction order. Keyed by cache scope, and by timestamp and request hash as one part.
    CACHE_INDEX: IndexEntry = "cached-response-index" {
        backup: None,
        uninstall: Delete,
    }

    /// Keyed by cache scope.
    CACHE_SIZES: CacheSize = "cached-response-size" {
        backup: None,
        uninstall: Delete,
    }
}
