//! Simulates the backup page during an export or a restore, with a map of entries instead of a zip file.

use super::{TestClient, TestHarness};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

pub type ZipEntries = BTreeMap<String, Vec<u8>>;

impl TestHarness {
    pub fn export_backup(&self, on_chunk: impl FnMut() + 'static) -> Result<ZipEntries, Value> {
        self.export_backup_with_options(false, on_chunk)
    }

    /// Calls `on_chunk` each time the export waits for the page to write a chunk.
    pub fn export_backup_with_options(
        &self,
        include_secrets: bool,
        mut on_chunk: impl FnMut() + 'static,
    ) -> Result<ZipEntries, Value> {
        let (user, files) = (self.open_user_page(), Rc::<RefCell<ZipEntries>>::default());
        let written_files = files.clone();
        user.on_callback("write", move |chunk| {
            let bytes = BASE64_STANDARD.decode(chunk["base64"].as_str()?).unwrap();
            written_files.borrow_mut().entry(chunk["name"].as_str()?.into()).or_default().extend(bytes);
            on_chunk();
            Some(Ok(Value::Null))
        });
        user.call("backup.export", json!({ "secrets": include_secrets })).map(|_| files.take())
    }

    /// Returns a user page that serves `files` through the `read` callback.
    pub fn open_user_page_with_zip(&self, files: ZipEntries) -> TestClient {
        let user = self.open_user_page();
        user.on_callback("read", move |request| {
            let Some(bytes) = files.get(request["name"].as_str()?) else { return Some(Err("It is missing.".into())) };
            let get_offset = |name: &str| bytes.len().min(request[name].as_u64().unwrap() as usize);
            Some(Ok(BASE64_STANDARD.encode(&bytes[get_offset("start")..get_offset("end")]).into()))
        });
        user
    }
}
