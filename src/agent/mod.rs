//! Conversation transcripts, and the turn loop that all conversation types share.

mod attachments;
mod chunk;
mod compaction;
mod context;
mod conversation_store;
mod message;
mod metering;
mod repair;
mod request_options;
mod response_cache;
mod resume_state;
mod round;
mod settings;
mod structured;
pub(crate) mod tables;
mod tool;
mod tool_round;
mod transcript;
mod turn;
mod view;

pub use chunk::TurnChunk;
pub use conversation_store::{
    ConversationChanges, ConversationStore, HEADERS, MESSAGES, PersistentConversationStore,
    SETTINGS as CONVERSATION_SETTINGS,
};
pub use message::{Message, MessageRole};
pub use metering::{AttemptResult, Reservation, UsageMeter};
pub use request_options::{ExampleMessage, ExampleRole, RequestOptions};
pub use response_cache::{
    CacheMode, CachePolicy, CacheSize, ResponseCache, clear_cache_scope, create_response_cache, get_cache_size,
    is_cache_record,
};
pub use resume_state::ResumeState;
pub use settings::{ConversationSettings, SkillSelection, TodoItem, ToolSelection, ToolState};
pub use tool::{Tool, ToolOptions, ToolOutput, check_arguments, get_error_usage};
pub use transcript::{ConversationHeader, Transcript};
pub use turn::{MaskFunction, Turn};
pub use view::{ChatMessage, ChatReply, ToolCallView, build_chat_messages};
