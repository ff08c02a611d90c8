//! Enforces the `max_skills` quota, which an organisation sets through the browser's managed storage.

use super::records::SKILLS;
use crate::{
    domain::{Error, Result},
    host::{IgnoreFailure, browser::storage},
    worker::Core,
};
use serde::Serialize;

const COMMUNITY_TIER_MAX_SKILLS: u64 = 3;

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct SkillQuota {
    tier: Option<String>,
    /// `None` is unlimited.
    limit: Option<u64>,
}

pub async fn get_quota(core: &Core) -> SkillQuota {
    let policy = storage::get_managed_policy(&core.host).await;
    let policy = policy.ignore_failure("Firefox fails if no policy is set.").unwrap_or_default();
    let tier = policy.tier.map(|tier| tier.trim().to_lowercase());
    let limit = policy.max_skills.or((tier.as_deref() == Some("community")).then_some(COMMUNITY_TIER_MAX_SKILLS));
    SkillQuota { tier, limit }
}

/// Fails if `added_count` more skills would exceed the limit.
pub async fn check_quota(core: &Core, added_count: usize) -> Result<()> {
    let SkillQuota { tier, limit: Some(limit) } = get_quota(core).await else { return Ok(()) };
    if (core.store.records.list_keys(SKILLS.get_range(&[]), None).await?.len() + added_count) as u64 <= limit {
        return Ok(());
    }
    let message = format!("Your organisation's policy allows {limit} skills. Delete one, or ask to raise max_skills.");
    Err(Error::denied(&message)
        .with_status(402)
        .with_property("error", message)
        .with_property("feature", "max_skills")
        .with_property("tier", tier))
}
