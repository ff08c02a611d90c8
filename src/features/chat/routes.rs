//! Routes that read and modify conversations.

use super::{ConversationInfo, manage, turn_routes::REQUIRED_ACCESS};
use crate::{
    domain::Result,
    features::chat,
    worker::{
        PortCall,
        route::{EmptyParams, routes},
    },
};

routes! {
    "conversation.attach": REQUIRED_ACCESS => chat::attach_to_turn,
    "conversation.list": REQUIRED_ACCESS => list_conversations,
    "conversation.messages": REQUIRED_ACCESS => manage::list_messages,
    "conversation.clear": REQUIRED_ACCESS => manage::clear_conversation,
    "conversation.save": REQUIRED_ACCESS => manage::persist_conversation,
    "conversation.update": REQUIRED_ACCESS => manage::update_conversation,
    "conversation.delete": REQUIRED_ACCESS => manage::delete_conversation,
    "conversation.fork": REQUIRED_ACCESS => manage::fork_conversation,
    "conversation.switchBranch": REQUIRED_ACCESS => manage::switch_branch,
    "conversation.upload": REQUIRED_ACCESS => manage::upload_attachment,
}

async fn list_conversations(call: PortCall, _: EmptyParams) -> Result<Vec<ConversationInfo>> {
    manage::list_conversations(call).await
}
