//! Reads and writes the files of a backup zip. The page handles compression, and the files cross the port in chunks.

use crate::{
    document::{self, DocumentSource},
    domain::{Error, Result, limits},
    worker::PortCall,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;

/// A port message is limited to 64 MB.
pub(super) const CHUNK_BYTES: usize = 4 << 20;

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "BackupRead"))]
pub struct ReadRequest<'a> {
    name: &'a str,
    start: usize,
    end: usize,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "BackupFileChunk"))]
pub struct FileChunk<'a> {
    name: &'a str,
    base64: String,
    #[serde(rename = "last")]
    is_last: bool,
}

pub struct BackupArchive {
    pub(super) call: PortCall,
    pub(super) file_names: Vec<String>,
    written_bytes: usize,
}

impl BackupArchive {
    pub fn new(call: PortCall, file_names: Vec<String>) -> Self {
        Self { call, file_names, written_bytes: 0 }
    }

    pub(super) async fn read_file(&self, name: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        loop {
            let request = ReadRequest { name, start: bytes.len(), end: bytes.len() + CHUNK_BYTES };
            let chunk: String =
                self.call.abort_signal.run_until_aborted(self.call.invoke_callback("read", &request)).await??;
            BASE64_STANDARD.decode_vec(chunk, &mut bytes).map_err(|_| create_corrupt_file_error(name))?;
            if bytes.len() < request.end {
                return Ok(bytes);
            }
        }
    }

    pub(super) async fn read_text(&self, name: &str) -> Result<String> {
        let bytes = self.read_file(name).await?;
        document::decode_text(DocumentSource::new(name, &bytes)).await.map_err(|_| create_corrupt_file_error(name))
    }

    pub(super) async fn write_file(&mut self, name: &str, mut bytes: &[u8]) -> Result<()> {
        self.written_bytes += bytes.len();
        check_size(self.written_bytes)?;
        loop {
            let (chunk_bytes, remaining) = bytes.split_at(bytes.len().min(CHUNK_BYTES));
            let chunk = FileChunk { name, base64: BASE64_STANDARD.encode(chunk_bytes), is_last: remaining.is_empty() };
            self.call.abort_signal.run_until_aborted(self.call.invoke_callback::<()>("write", &chunk)).await??;
            if chunk.is_last {
                return Ok(());
            }
            bytes = remaining;
        }
    }
}

pub(super) fn create_corrupt_file_error(name: &str) -> Error {
    Error::invalid(format!("\"{name}\" in the backup is damaged or missing, so nothing was changed. Use another copy."))
}

pub(super) fn check_size(byte_count: usize) -> Result<()> {
    if byte_count > limits::BACKUP_SIZE.max_bytes {
        return Err(Error::invalid("A backup may hold at most 1,024 MB. Delete large files or conversations first."));
    }
    Ok(())
}
