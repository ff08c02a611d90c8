//! The secret key that the page runtime uses to distinguish registered code from page code.

use super::tables::RUNTIME_KEY;
use crate::{domain::Result, worker::Core};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};
use std::rc::Rc;

/// Creates the key on first use.
pub async fn get_key(core: &Core) -> Result<Rc<String>> {
    let _guard = core.store.locks.lock(RUNTIME_KEY.encode_key(&[])).await;
    if let Some(key) = core.store.get_cached(RUNTIME_KEY, &[]).await? {
        return Ok(key);
    }
    let key = core.host.generate_random_id();
    core.store.put(RUNTIME_KEY, &[], &key).await?;
    Ok(Rc::new(key))
}

/// A secret for one `purpose` that all scripts in the page's world share. It does not reveal the key.
pub async fn derive_token(core: &Core, purpose: &str) -> Result<String> {
    Ok(BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(format!("{purpose}:{}", get_key(core).await?))))
}
