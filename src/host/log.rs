//! Handles a `Result` that no caller can receive: logs its error, or documents why the error is expected.

use super::Host;
use crate::domain::{Error, Result};

/// For a failure that is not expected. `operation` is a name such as `"tasks.finish"`, without user data.
pub trait ResultExt<T> {
    /// Logs the error's code, status and message. It is for errors of the browser and of storage.
    fn log_failure(self, host: &Host, operation: &str) -> Option<T>;

    /// Logs only the error's code and status, for a message that can quote a server, a script or the user.
    fn log_failure_code(self, host: &Host, operation: &str) -> Option<T>;
}

impl<T> ResultExt<T> for Result<T> {
    fn log_failure(self, host: &Host, operation: &str) -> Option<T> {
        self.inspect_err(|error| log_error(host, operation, error, &error.message)).ok()
    }

    fn log_failure_code(self, host: &Host, operation: &str) -> Option<T> {
        self.inspect_err(|error| log_error(host, operation, error, "")).ok()
    }
}

fn log_error(host: &Host, operation: &str, error: &Error, message: &str) {
    let status = error.status.map(|status| format!(" {status}")).unwrap_or_default();
    host.runtime.log_error(format!("{operation}: {:?}{status} {message}", error.code).trim_end());
}

/// For a failure that is expected and harmless, such as a message to a tab that has closed.
pub trait IgnoreFailure<T> {
    /// Discards the error. `reason` says why it is harmless; it is for the reader, and is not compiled in.
    fn ignore_failure(self, reason: &'static str) -> Option<T>;
}

impl<T, E> IgnoreFailure<T> for Result<T, E> {
    #[inline(always)]
    fn ignore_failure(self, _reason: &'static str) -> Option<T> {
        self.ok()
    }
}
