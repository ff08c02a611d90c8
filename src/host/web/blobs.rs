//! Stores blobs as files in the root directory of the origin-private file system (OPFS).

use super::get_exception_message;
use crate::{
    domain::{Error, Result},
    host::BlobStore,
};
use async_trait::async_trait;
use futures::TryStreamExt;
use js_sys::{Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, stream::JsStream};
use web_sys::{
    DomException, File, FileSystemDirectoryHandle, FileSystemFileHandle, FileSystemGetFileOptions,
    FileSystemWritableFileStream,
};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = ["navigator", "storage"], js_name = getDirectory)]
    fn get_directory() -> Promise;
}

pub struct OpfsBlobStore;

async fn await_promise<T: JsCast>(promise: Promise) -> Result<T, JsValue> {
    JsFuture::from(promise).await.map(JsValue::unchecked_into)
}

async fn get_root_directory() -> Result<FileSystemDirectoryHandle, JsValue> {
    await_promise(get_directory()).await
}

#[async_trait(?Send)]
impl BlobStore for OpfsBlobStore {
    async fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let read_future = async {
            let handle: FileSystemFileHandle = await_promise(get_root_directory().await?.get_file_handle(name)).await?;
            let file: File = await_promise(handle.get_file()).await?;
            Ok(Uint8Array::new(&await_promise(file.array_buffer()).await?).to_vec())
        };
        ignore_not_found(read_future.await)
    }

    async fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let write_future = async {
            let options = FileSystemGetFileOptions::new();
            options.set_create(true);
            let handle: FileSystemFileHandle =
                await_promise(get_root_directory().await?.get_file_handle_with_options(name, &options)).await?;
            let stream: FileSystemWritableFileStream = await_promise(handle.create_writable()).await?;
            await_promise::<JsValue>(stream.write_with_js_u8_array(&Uint8Array::from(bytes))?).await?;
            await_promise::<JsValue>(stream.close()).await
        };
        write_future.await.map(drop).map_err(to_storage_error)
    }

    async fn delete(&self, name: &str) -> Result<()> {
        ignore_not_found(async { await_promise::<JsValue>(get_root_directory().await?.remove_entry(name)).await }.await)
            .map(drop)
    }

    async fn list_names(&self) -> Result<Vec<String>> {
        let names = JsStream::from(get_root_directory().await.map_err(to_storage_error)?.keys());
        names.map_ok(|name| name.as_string().unwrap_or_default()).try_collect().await.map_err(to_storage_error)
    }
}

fn ignore_not_found<T>(result: Result<T, JsValue>) -> Result<Option<T>> {
    match result {
        Err(exception)
            if exception.dyn_ref::<DomException>().is_some_and(|exception| exception.name() == "NotFoundError") =>
        {
            Ok(None)
        }
        result => result.map(Some).map_err(to_storage_error),
    }
}

fn to_storage_error(exception: JsValue) -> Error {
    let cause = get_exception_message(&exception);
    Error::storage(format!("The browser could not store or read a file. Check that the disk has room. ({cause})"))
}
