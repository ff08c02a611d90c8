//! The in-memory form of a conversation: a message tree and its current branch.

use super::{ConversationChanges, ConversationSettings, Message, MessageRole, ToolState, message::HistorySummary};
use crate::{
    dlp::PlaceholderMap,
    domain::{Error, Millis, Model, Result, TokenUsage, text},
    host::Host,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::{mem::take, rc::Rc};

/// A conversation's metadata. Listings read only this record, and every save rewrites it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ConversationHeader {
    pub id: String,
    #[serde(rename = "owner")]
    pub owner_id: String,
    /// Empty until it is set explicitly or derived from the first user message.
    pub title: String,
    pub model_id: String,
    #[serde(rename = "createtime")]
    pub created_at: Millis,
    #[serde(rename = "updatetime")]
    pub updated_at: Millis,
    /// The index of the last message of the current branch.
    #[serde(rename = "head")]
    pub head_index: Option<usize>,
    pub message_count: usize,
    /// The id of the turn in progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "openTurn")]
    pub open_turn_id: Option<String>,
    /// The request options of the call that started a background turn, which may resume without its caller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_turn_options: Option<Rc<RawValue>>,
    /// That call's `responseSchema`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_turn_schema: Option<serde_json::Value>,
}

#[derive(Default)]
pub struct Transcript {
    pub header: ConversationHeader,
    pub placeholders: PlaceholderMap,
    settings: Rc<ConversationSettings>,
    messages: Vec<Rc<Message>>,
    branch: Vec<Rc<Message>>,
    message_bytes: usize,
    unsaved_changes: ConversationChanges,
    /// The key from `build_window_key`, and the context window that the server reported for that model configuration.
    reported_window: Option<(String, u32)>,
    /// The turn in which summarising failed. Its later rounds do not retry.
    pub summary_failure_turn_id: Option<String>,
    /// The usage of aborted tools and retried attempts, which have no message of their own. The next message gets it.
    pub abandoned_usage: TokenUsage,
}

impl Transcript {
    pub fn new(header: ConversationHeader, settings: ConversationSettings) -> Self {
        let mut transcript = Self { header, ..Self::default() };
        transcript.set_settings(settings);
        transcript
    }

    /// Rebuilds a conversation from its saved changes, oldest first.
    pub fn from_changes(history: Vec<ConversationChanges>) -> Result<Self> {
        let create_error =
            || Error::storage("This conversation's records are damaged. Delete it, or restore a backup.");
        let mut transcript = Self::default();
        for changes in history {
            if changes.is_cleared {
                transcript.messages.clear();
            }
            transcript.header = changes.header;
            transcript.settings = changes.settings.unwrap_or(transcript.settings);
            for message in changes.messages {
                if message.index > transcript.messages.len() || message.parent_index >= Some(message.index) {
                    return Err(create_error());
                }
                match transcript.messages.get_mut(message.index) {
                    Some(existing) => *existing = message,
                    None => transcript.messages.push(message),
                }
            }
        }
        if transcript.header.head_index >= Some(transcript.messages.len()) {
            return Err(create_error());
        }
        for message in &transcript.messages {
            transcript.placeholders.extend(&message.secrets);
            transcript.message_bytes += message.estimate_size();
        }
        for message in &transcript.messages {
            message.reserve_placeholders(&mut transcript.placeholders);
        }
        transcript.move_head(transcript.header.head_index);
        Ok(transcript)
    }

    pub fn settings(&self) -> &Rc<ConversationSettings> {
        &self.settings
    }

    pub fn messages(&self) -> &[Rc<Message>] {
        &self.messages
    }

    pub fn branch(&self) -> &[Rc<Message>] {
        &self.branch
    }

    pub fn estimate_size(&self) -> usize {
        let option_bytes = self.settings.request_options.as_ref().map_or(0, |options| options.get().len());
        self.message_bytes + self.settings.system_prompt.len() + option_bytes
    }

    /// The configured context window of `model`, or a smaller one that its server has reported since this was loaded.
    pub fn get_context_window(&self, model: &Model) -> usize {
        let reported = self.reported_window.as_ref().filter(|(model_key, _)| *model_key == build_window_key(model));
        reported.map_or(model.get_context_window(), |&(_, reported)| reported.min(model.get_context_window())) as usize
    }

    pub fn set_reported_window(&mut self, model: &Model, window_tokens: u32) {
        self.reported_window = Some((build_window_key(model), window_tokens));
    }

    pub fn find_message(&self, id: &str) -> Result<&Rc<Message>> {
        let create_error =
            || Error::not_found(format!("This conversation has no message \"{id}\". See getMessages()."));
        self.messages.iter().rfind(|message| message.id == id).ok_or_else(create_error)
    }

    pub fn is_unsaved(&self, message: &Message) -> bool {
        self.unsaved_changes.messages.iter().any(|unsaved_message| unsaved_message.index == message.index)
    }

    pub fn has_turn_started(&self, turn_id: &str) -> bool {
        self.header.open_turn_id.as_deref() == Some(turn_id)
            || self.messages.iter().any(|message| message.turn_id == turn_id)
    }

    /// Whether this is the same conversation as `previous`, and still contains its last message.
    pub fn is_continuation_of(&self, previous: &Self) -> bool {
        self.header.created_at == previous.header.created_at
            && previous.messages.last().is_none_or(|last| self.find_message(&last.id).is_ok())
    }

    /// Returns the messages of a turn, on any branch. They are always contiguous.
    pub fn get_turn_messages(&self, id: &str) -> &[Rc<Message>] {
        self.messages
            .chunk_by(|left, right| left.turn_id == right.turn_id)
            .rfind(|group| group[0].turn_id == id)
            .unwrap_or_default()
    }

    /// Returns the messages of `turn_id` if they are at the end of the current branch.
    pub fn get_trailing_turn_messages(&self, turn_id: &str) -> &[Rc<Message>] {
        let start = self.branch.iter().rposition(|message| message.turn_id != turn_id).map_or(0, |index| index + 1);
        &self.branch[start..]
    }

    pub fn set_settings(&mut self, settings: ConversationSettings) {
        self.settings = Rc::new(settings);
        self.unsaved_changes.settings = Some(self.settings.clone());
    }

    /// Appends `message` to the current branch, with any new placeholders. A recovered message keeps its id.
    pub fn append_message(&mut self, host: &Host, turn_id: &str, mut message: Message) -> Rc<Message> {
        message.index = self.messages.len();
        if message.id.is_empty() {
            message.id = host.generate_random_id();
        }
        message.parent_index = self.header.head_index;
        message.turn_id = turn_id.into();
        message.created_at = host.now();
        self.placeholders.extend(&message.secrets);
        message.auxiliary_usage += std::mem::take(&mut self.abandoned_usage);
        message.reserve_placeholders(&mut self.placeholders);
        message.secrets.extend(self.placeholders.take_new_secrets());
        if self.header.title.is_empty() && message.role == MessageRole::User {
            self.header.title = derive_title(&message);
        }
        self.header.updated_at = message.created_at;
        self.push_message(message)
    }

    fn push_message(&mut self, message: Message) -> Rc<Message> {
        let message = Rc::new(message);
        self.header.head_index = Some(message.index);
        self.header.message_count = message.index + 1;
        self.message_bytes += message.estimate_size();
        self.messages.push(message.clone());
        self.branch.push(message.clone());
        self.unsaved_changes.messages.push(message.clone());
        message
    }

    /// Makes the branch that ends at `head_index` current.
    pub fn move_head(&mut self, head_index: Option<usize>) {
        if self.header.head_index != head_index {
            self.header.open_turn_id = None;
        }
        self.header.head_index = head_index;
        self.branch = self.get_path_to(head_index);
    }

    pub fn get_path_to(&self, end_index: Option<usize>) -> Vec<Rc<Message>> {
        let indexes = std::iter::successors(end_index, |&index| self.messages[index].parent_index);
        let mut path: Vec<_> = indexes.map(|index| self.messages[index].clone()).collect();
        path.reverse();
        path
    }

    /// Returns the index of the newest descendant of the message at `index`, or `index` if it has none.
    pub fn find_newest_descendant(&self, index: usize) -> usize {
        let mut is_descendant = vec![false; self.messages.len()];
        is_descendant[index] = true;
        for message in &self.messages[index + 1..] {
            is_descendant[message.index] = message.parent_index.is_some_and(|parent| is_descendant[parent]);
        }
        is_descendant.iter().rposition(|&is_descendant| is_descendant).unwrap_or(index)
    }

    pub fn set_summary(&mut self, last_index: usize, text: String) {
        let mut message = Message::clone(&self.messages[last_index]);
        message.summary = Some(HistorySummary { text, first_valid_index: self.messages.len() });
        self.replace_messages(vec![message]);
    }

    /// Replaces the messages that have the same indexes.
    pub fn replace_messages(&mut self, messages: Vec<Message>) {
        for message in messages.into_iter().map(Rc::new) {
            self.messages[message.index] = message.clone();
            self.unsaved_changes.messages.push(message);
        }
        self.move_head(self.header.head_index);
    }

    pub fn list_attachment_ids(&self) -> Vec<String> {
        let attachments = self.messages.iter().flat_map(|message| message.iter_attachments());
        attachments.map(|attachment| attachment.attachment_id.clone()).collect()
    }

    pub fn clear(&mut self) {
        let released_attachment_ids = self.list_attachment_ids();
        if self
            .messages
            .iter()
            .any(|message| message.role == MessageRole::User && derive_title(message) == self.header.title)
        {
            self.header.title.clear();
        }
        let header =
            ConversationHeader { head_index: None, message_count: 0, open_turn_id: None, ..take(&mut self.header) };
        *self = Self::new(
            header,
            ConversationSettings { tool_state: ToolState::default(), ..ConversationSettings::clone(&self.settings) },
        );
        self.unsaved_changes.is_cleared = true;
        self.unsaved_changes.released_attachment_ids = released_attachment_ids;
    }

    /// Creates a conversation from the branch that ends at `last_index`.
    pub fn fork(&self, header: ConversationHeader, last_index: Option<usize>) -> Self {
        let mut fork = Self::new(header, ConversationSettings::clone(&self.settings));
        let path = self.get_path_to(last_index);
        for original in &path {
            let mut message =
                Message { index: fork.messages.len(), parent_index: fork.header.head_index, ..(**original).clone() };
            if let Some(summary) = &mut message.summary {
                summary.first_valid_index = path.partition_point(|previous| previous.index < summary.first_valid_index);
            }
            if message.index == 0 {
                // The branch may use a placeholder that was created on another branch.
                message.secrets = self.messages.iter().flat_map(|message| message.secrets.clone()).collect();
                fork.placeholders.extend(&message.secrets);
            } else {
                message.secrets.clear();
            }
            fork.push_message(message);
        }
        fork
    }

    /// Marks the settings and all messages as unsaved, for a move to another `ConversationStore`.
    pub fn mark_all_unsaved(&mut self) {
        self.unsaved_changes.settings = Some(self.settings.clone());
        self.unsaved_changes.messages = self.messages.clone();
    }

    pub fn take_changes(&mut self) -> ConversationChanges {
        ConversationChanges { header: self.header.clone(), ..take(&mut self.unsaved_changes) }
    }
}

fn derive_title(message: &Message) -> String {
    let title_text = message.raw_input.as_ref().unwrap_or(&message.content).get_title_text();
    text::truncate_with_ellipsis(title_text.trim(), 30).replace(char::is_whitespace, " ")
}

fn build_window_key(model: &Model) -> String {
    format!("{} {} {}", model.base_url, model.api_model_name, model.get_context_window())
}

impl ConversationHeader {
    pub fn get_display_title(&self) -> &str {
        if self.title.is_empty() { "New Chat" } else { &self.title }
    }
}
