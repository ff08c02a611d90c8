use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    RateLimit,
    Auth,
    ToolTimeout,
    MaxIterations,
    ApiError,
    ParamError,
    SkillUnavailable,
    Cancelled,
    Interrupted,
    ContextTooLarge,
    BudgetExceeded,
    PermissionDenied,
    InvalidArgument,
    StorageError,
    ConversationBusy,
}

/// The error that a caller receives. `message` names the cause and the next step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "CoreError", optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Error {
    #[serde(rename = "errorCode")]
    pub code: ErrorCode,
    pub message: String,
    /// The provider's HTTP status, or the one that the skills API documents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// Additional properties of the caller's JavaScript `Error`, such as the invalid `field`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(not(target_arch = "wasm32"), ts(optional, type = "Record<string, unknown>"))]
    #[serde(rename = "extra")]
    pub extra_properties: Option<Box<serde_json::Map<String, serde_json::Value>>>,
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), status: None, extra_properties: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidArgument, message)
    }

    /// A validation error for one form field or argument, so that a page can display `message` beside `field`.
    pub fn invalid_field(field: &str, message: impl Into<String>) -> Self {
        Self::invalid(message).with_status(400).with_property("field", field)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::invalid(message).with_status(404)
    }

    pub fn denied(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::PermissionDenied, message).with_status(403)
    }

    pub fn api(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::ApiError, message)
    }

    pub fn storage(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::StorageError, message)
    }

    pub fn cancelled() -> Self {
        Self::new(ErrorCode::Cancelled, "The call was cancelled.")
    }

    pub fn with_status(mut self, status: u16) -> Self {
        self.status = Some(status);
        self
    }

    pub fn with_property(mut self, name: &str, value: impl Into<serde_json::Value>) -> Self {
        self.extra_properties.get_or_insert_default().insert(name.into(), value.into());
        self
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
