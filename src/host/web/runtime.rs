use crate::{domain::Millis, host::Runtime};
use futures::future::LocalBoxFuture;
use gloo::timers::future::TimeoutFuture;
use js_sys::Date;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = crypto, js_name = getRandomValues)]
    fn get_random_values(bytes: &mut [u8]) -> Result<(), JsValue>;
}

pub struct WebRuntime;

impl Runtime for WebRuntime {
    fn now(&self) -> Millis {
        Date::now() as Millis
    }

    fn get_utc_offset_minutes(&self, timestamp: Millis) -> i32 {
        -Date::new(&(timestamp as f64).into()).get_timezone_offset() as i32
    }

    fn sleep(&self, duration_ms: Millis) -> LocalBoxFuture<'static, ()> {
        // `setTimeout` overflows above `i32::MAX` milliseconds, and then fires immediately.
        Box::pin(TimeoutFuture::new(duration_ms.min(i32::MAX as Millis) as u32))
    }

    fn spawn(&self, task: LocalBoxFuture<'static, ()>) {
        wasm_bindgen_futures::spawn_local(task);
    }

    fn log_error(&self, message: &str) {
        web_sys::console::error_1(&message.into());
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        get_random_values(bytes).expect("crypto.getRandomValues must be available to generate secrets");
    }
}
