//! Routes that create conversations and run turns. They are latency-critical, so they are in the main WASM part.

use super::manage;
use crate::{
    features::chat,
    worker::route::{RouteAccess, routes},
};

pub(super) const REQUIRED_ACCESS: RouteAccess = RouteAccess::Grant("CAT.agent.conversation");

routes! {
    "conversation.create": REQUIRED_ACCESS => manage::create_conversation,
    "conversation.chat": REQUIRED_ACCESS => chat::send_message,
    "conversation.stop": REQUIRED_ACCESS => chat::stop_turn,
    "conversation.get": REQUIRED_ACCESS => manage::get_conversation,
    types: crate::agent::TurnChunk, chat::ConversationEvent, chat::ToolRun<'static>, chat::ToolRunResult, chat::CommandRun<'static>
}
