use margay::{
    domain::limits,
    host::{HttpClient, HttpRequest, web::FetchClient},
};
use wasm_bindgen_test::wasm_bindgen_test;

#[wasm_bindgen_test]
async fn a_response_has_its_status_headers_and_bytes() {
    let mut response = FetchClient.send(HttpRequest::get("data:text/event-stream;base64,AP8K")).await.unwrap();
    assert_eq!((response.status, response.get_header("content-type")), (200, Some("text/event-stream")));
    assert_eq!(response.read_body(limits::ATTACHMENT_SIZE).await.unwrap(), [0, 255, 10]);
}

#[wasm_bindgen_test]
async fn http_error_status_returns_a_response() {
    // The test runner's own server.
    assert_eq!(FetchClient.send(HttpRequest::get("/no-such-file")).await.unwrap().status, 404);
}

#[wasm_bindgen_test]
async fn invalid_header_error_includes_name_but_not_value() {
    let error = FetchClient.send(HttpRequest::get("data:,").with_header("x-key", "SECRET\nx: y")).await.err().unwrap();
    assert!(error.message.contains("x-key") && !error.message.contains("SECRET"), "{error}");
}
