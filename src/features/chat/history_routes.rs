//! Routes for the chat and the history list, which only the extension's pages may call.

use super::history;
use crate::{
    features::{chat, tabs::page_context},
    worker::route::{RouteAccess::ExtensionPage, routes},
};

routes! {
    "history.list": ExtensionPage => history::list_history,
    "history.export": ExtensionPage => history::export_conversation,
    "history.findMatch": ExtensionPage => history::find_match,
    "history.isRunning": ExtensionPage => history::is_turn_running,
    "history.listDelegatedTools": ExtensionPage => chat::list_delegated_tool_names,
    "history.readPageContext": ExtensionPage => page_context::read_page_context,
    types: chat::DelegatedToolRun<'static>
}
