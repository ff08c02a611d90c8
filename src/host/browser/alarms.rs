//! `chrome.alarms`.

use super::{BrowserCall, call::call_for_effect};
use crate::{domain::Millis, host::Host};
use serde_json::json;

/// When an alarm first fires.
pub enum AlarmStart {
    Timestamp(Millis),
    DelayMinutes(u32),
}

/// Creates a repeating alarm, or replaces the one that is called `name`.
pub fn create_alarm(host: &Host, name: &str, start: AlarmStart, period_minutes: u32) -> BrowserCall<()> {
    let schedule = match start {
        AlarmStart::Timestamp(timestamp) => json!({ "when": timestamp, "periodInMinutes": period_minutes }),
        AlarmStart::DelayMinutes(delay) => json!({ "delayInMinutes": delay, "periodInMinutes": period_minutes }),
    };
    call_for_effect(host, "alarms.create", json!([name, schedule]))
}

pub fn clear_alarm(host: &Host, name: &str) -> BrowserCall<()> {
    call_for_effect(host, "alarms.clear", json!([name]))
}
