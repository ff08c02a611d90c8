//! A fake HTTP server, and a simulated clock that advances whenever all tasks are blocked.

use super::ProviderClient;
use crate::domain::{Error, Millis, Result};
use crate::host::{
    Browser, Host, HttpClient, HttpRequest, HttpResponse, Matchers, MemoryBlobStore, MemoryRecordStore, Runtime,
};
use async_trait::async_trait;
use futures::{
    FutureExt, StreamExt,
    channel::oneshot,
    executor::{LocalPool, LocalSpawner},
    future::LocalBoxFuture,
    stream,
    task::LocalSpawnExt,
};
use serde_json::Value;
use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

#[derive(Default)]
pub struct FakeResponse {
    /// `None` simulates a connection failure.
    pub status: Option<u16>,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
    /// The delay between the body's only chunk and the end of the stream.
    pub close_delay_ms: Millis,
}

type RequestHandler = Box<dyn Fn(&FakeHost, &HttpRequest) -> FakeResponse>;

pub struct FakeHost {
    handler: RequestHandler,
    /// The timestamp of each request.
    pub request_times: RefCell<Vec<Millis>>,
    now: Cell<Millis>,
    timers: RefCell<Vec<(Millis, oneshot::Sender<()>)>>,
    spawner: LocalSpawner,
}

/// Runs `test` to completion, and returns its result and the timestamps of all requests.
pub fn run_with_fake_host<T: 'static>(
    handler: impl Fn(&FakeHost, &HttpRequest) -> FakeResponse + 'static,
    test: impl AsyncFnOnce(&ProviderClient) -> T + 'static,
) -> (T, Vec<Millis>) {
    let mut pool = LocalPool::new();
    let (request_times, now, timers) = Default::default();
    let host = Rc::new(FakeHost { handler: Box::new(handler), request_times, now, timers, spawner: pool.spawner() });
    let client = ProviderClient::new(Host {
        http: host.clone(),
        records: Rc::new(MemoryRecordStore::default()),
        blobs: Rc::new(MemoryBlobStore::default()),
        runtime: host.clone(),
        browser: host.clone(),
        matchers: host.clone(),
    });
    let mut result = host.spawner.spawn_local_with_handle(async move { test(&client).await }).unwrap();
    loop {
        pool.run_until_stalled();
        if let Some(result) = (&mut result).now_or_never() {
            return (result, host.request_times.take());
        }
        let mut timers = host.timers.borrow_mut();
        timers.sort_by_key(|(deadline, _)| *deadline);
        assert!(!timers.is_empty(), "deadlock: the test is blocked and no timer is pending");
        let (deadline, sender) = timers.remove(0);
        host.now.set(deadline);
        _ = sender.send(());
    }
}

#[async_trait(?Send)]
impl HttpClient for FakeHost {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse> {
        self.request_times.borrow_mut().push(self.now());
        let FakeResponse { status, headers, body, close_delay_ms } = (self.handler)(self, &request);
        self.sleep(0).await;
        let end = self.sleep(close_delay_ms).into_stream().filter_map(async |()| None);
        Ok(HttpResponse {
            status: status.ok_or_else(|| Error::api("Failed to fetch"))?,
            status_text: String::new(),
            url: request.url,
            headers: headers.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            body: stream::iter([Ok(body.into_bytes())]).chain(end).boxed_local(),
        })
    }
}

impl Runtime for FakeHost {
    fn now(&self) -> Millis {
        self.now.get()
    }

    fn get_utc_offset_minutes(&self, _: Millis) -> i32 {
        0
    }

    fn sleep(&self, duration: Millis) -> LocalBoxFuture<'static, ()> {
        let (sender, receiver) = oneshot::channel();
        self.timers.borrow_mut().push((self.now() + duration, sender));
        receiver.map(drop).boxed_local()
    }

    fn spawn(&self, task: LocalBoxFuture<'static, ()>) {
        self.spawner.spawn_local(task).unwrap();
    }

    fn log_error(&self, message: &str) {
        unreachable!("the client logged {message}")
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        bytes.fill(7);
    }
}

#[async_trait(?Send)]
impl Browser for FakeHost {
    async fn call(&self, name: &str, _: Value) -> Result<String> {
        unreachable!("the client called {name}")
    }
}

impl Matchers for FakeHost {
    fn test_regex(&self, _: &str, _: &str, _: &str) -> Option<bool> {
        unreachable!("the client called Matchers::regex")
    }

    fn validate_schema(&self, _: &Value, _: &Value) -> Result<Vec<String>> {
        unreachable!("the client called Matchers::schema")
    }
}
