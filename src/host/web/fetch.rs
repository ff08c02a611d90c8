use super::get_exception_message;
use crate::{
    domain::{Error, Result},
    host::{HttpClient, HttpRequest, HttpResponse, RedirectMode},
};
use async_trait::async_trait;
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, LocalBoxStream},
};
use js_sys::{Array, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    AbortController, Blob, Headers, ReadableStreamDefaultReader, ReadableStreamReadResult, RequestCache,
    RequestCredentials, RequestInit, RequestRedirect,
};

#[wasm_bindgen]
extern "C" {
    fn fetch(url: &str, init: &RequestInit) -> Promise;
}

pub struct FetchClient;

/// Aborts the request when dropped, unless its body was read to the end.
struct AbortOnDrop(Option<AbortController>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.as_ref().map(AbortController::abort);
    }
}

#[async_trait(?Send)]
impl HttpClient for FetchClient {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse> {
        let controller = AbortController::new().map_err(to_api_error)?;
        let init = build_request_init(&request)?;
        init.set_signal(Some(&controller.signal()));
        let abort_guard = AbortOnDrop(Some(controller));
        let response_promise = fetch(&request.url, &init);
        drop(request);
        let response: web_sys::Response =
            JsFuture::from(response_promise).await.map_err(to_api_error)?.unchecked_into();
        let reader = response.body().map(|body| body.get_reader().unchecked_into::<ReadableStreamDefaultReader>());
        let parse_header = |pair: JsValue| {
            let pair: Array = pair.unchecked_into();
            Some((pair.get(0).as_string()?, pair.get(1).as_string()?))
        };
        Ok(HttpResponse {
            status: response.status(),
            status_text: response.status_text(),
            url: response.url(),
            headers: Array::from(&response.headers()).iter().filter_map(parse_header).collect(),
            body: stream::try_unfold((reader, abort_guard), read_chunk).boxed_local(),
        })
    }
}

type BodyReadState = (Option<ReadableStreamDefaultReader>, AbortOnDrop);

async fn read_chunk((reader, mut abort_guard): BodyReadState) -> Result<Option<(Vec<u8>, BodyReadState)>> {
    if let Some(stream_reader) = &reader {
        let read_result: ReadableStreamReadResult =
            JsFuture::from(stream_reader.read()).await.map_err(to_api_error)?.unchecked_into();
        if read_result.get_done() != Some(true) {
            return Ok(Some((read_result.get_value().unchecked_into::<Uint8Array>().to_vec(), (reader, abort_guard))));
        }
    }
    abort_guard.0 = None;
    Ok(None)
}

/// Streams the bytes of `blob`. Reading starts when the stream is first polled.
pub fn stream_blob(blob: Blob) -> LocalBoxStream<'static, Result<Vec<u8>>> {
    let open_stream = async move {
        let reader = blob.stream().get_reader().unchecked_into();
        stream::try_unfold((Some(reader), AbortOnDrop(None)), read_chunk)
    };
    let create_read_error =
        |_| Error::invalid("The file could not be read. It may have been changed, moved or deleted: choose it again.");
    stream::once(open_stream).flatten().map_err(create_read_error).boxed_local()
}

fn build_request_init(request: &HttpRequest) -> Result<RequestInit> {
    let headers = Headers::new().map_err(to_api_error)?;
    for (name, value) in &request.headers {
        // The browser's error message would include the header value, which may be a secret.
        let create_header_error =
            |_| Error::invalid(format!("The header \"{name}\" has a character that HTTP does not allow."));
        headers.append(name, value).map_err(create_header_error)?;
    }
    let init = RequestInit::new();
    init.set_method(&request.method);
    init.set_headers(&headers);
    init.set_credentials(if request.sends_cookies { RequestCredentials::Include } else { RequestCredentials::Omit });
    init.set_cache(if request.allows_cache { RequestCache::Default } else { RequestCache::NoStore });
    init.set_redirect(match request.redirect_mode {
        RedirectMode::Stop => RequestRedirect::Manual,
        RedirectMode::Follow => RequestRedirect::Follow,
    });
    if let Some(body) = &request.body {
        init.set_body(&Uint8Array::from(body.as_slice()));
    }
    Ok(init)
}

fn to_api_error(exception: JsValue) -> Error {
    Error::api(get_exception_message(&exception))
}
