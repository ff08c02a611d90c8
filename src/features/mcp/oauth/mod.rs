//! OAuth 2.1 sign-in for MCP servers, as the specification's authorization chapter defines it.

mod challenge;
mod discovery;
mod endpoint;
mod refresh;
mod registration;
pub mod routes;
mod sign_in;
mod state;
mod tokens;

pub use challenge::BearerChallenge;
pub(super) use challenge::check_authorized;
pub(super) use refresh::{get_current_grant, refresh_grant};
pub use state::{SignInRecord, SignInStatus};
pub(super) use state::{clear_sign_in_required, get_status, has_grant, list_endpoints};
pub(super) use tokens::TokenGrant;
