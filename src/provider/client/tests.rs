use super::{NoopObserver, ProviderClient, fake_host::*};
use crate::domain::{ApiFormat, ErrorCode, Millis, Model, ThinkingLevel, ToolSpec};
use crate::host::Runtime;
use crate::provider::{ModelResponse, Prompt, PromptEntry, Recovery, RequestFailure, fixtures::*};
use futures::future::join_all;
use serde_json::json;
use std::{cell::RefCell, rc::Rc};

fn respond_with(body: impl ToString) -> FakeResponse {
    FakeResponse { status: Some(200), body: body.to_string(), ..FakeResponse::default() }
}

/// A stream without `[DONE]`, which ends when the connection closes.
fn respond_ok(close_delay_ms: Millis) -> FakeResponse {
    FakeResponse {
        close_delay_ms,
        ..respond_with(encode_sse([json!({ "choices": [{ "delta": { "content": "ok" }, "finish_reason": "stop" }] })]))
    }
}

fn respond_with_error(status: u16, message: &str, headers: &[(&'static str, &str)]) -> FakeResponse {
    let headers = headers.iter().map(|&(name, value)| (name, value.into())).collect();
    FakeResponse { status: Some(status), headers, ..respond_with(json!({ "error": { "message": message } })) }
}

fn is_first_request(host: &FakeHost) -> bool {
    host.request_times.borrow().len() == 1
}

async fn complete_prompt(
    client: &ProviderClient,
    model: &Model,
    prompt: &Prompt<'_>,
) -> Result<String, RequestFailure> {
    let mut response = ModelResponse::default();
    client.complete(model, prompt, &mut response, &NoopObserver).await.map(|()| response.text)
}

async fn complete_default(client: &ProviderClient) -> Result<String, RequestFailure> {
    complete_prompt(client, &create_model(ApiFormat::Openai), &create_prompt()).await
}

async fn send_burst(client: &ProviderClient) -> usize {
    join_all((0..60).map(|_| complete_default(client))).await.iter().flatten().count()
}

#[test]
fn an_unreachable_server_gets_five_retries_in_eight_seconds() {
    let (result, request_times) = run_with_fake_host(|_, _| FakeResponse::default(), complete_default);
    assert_eq!(request_times, [0, 250, 750, 1750, 3750, 7750]);
    assert!(result.unwrap_err().error.message.starts_with("Could not reach https://llm.example/v1/chat/completions"));
}

#[test]
fn the_requested_retry_delay_is_respected() {
    for headers in [
        &[("retry-after", "3")][..],
        &[("retry-after-ms", "3000"), ("retry-after", "9")],
        &[("retry-after", "Fri, 01 Jan 2027 00:00:03 GMT"), ("date", "Fri, 01 Jan 2027 00:00:00 GMT")],
        &[("x-ratelimit-remaining-tokens", "0"), ("x-ratelimit-reset-tokens", "2s1000ms")],
        &[
            ("anthropic-ratelimit-requests-remaining", "0"),
            ("anthropic-ratelimit-requests-reset", "1970-01-01T00:00:03Z"),
        ],
    ] {
        let (result, request_times) = run_with_fake_host(
            move |host, _| {
                if is_first_request(host) { respond_with_error(429, "slow", headers) } else { respond_ok(0) }
            },
            complete_default,
        );
        assert_eq!((result, request_times), (Ok("ok".into()), vec![0, 3000]), "{headers:?}");
    }
}

#[test]
fn an_exhausted_quota_delays_the_next_request() {
    let headers =
        || vec![("x-ratelimit-remaining-requests", "0".into()), ("x-ratelimit-reset-requests", "1.5s".into())];
    let (_, request_times) = run_with_fake_host(
        move |_, _| FakeResponse { headers: headers(), ..respond_ok(0) },
        async |client| (complete_default(client).await, complete_default(client).await),
    );
    assert_eq!(request_times, [0, 1500]);
}

#[test]
fn permanent_errors_and_long_delays_are_not_retried() {
    for (status, message, headers, code, expected_text) in [
        (429, "slow", &[("retry-after", "61")][..], ErrorCode::RateLimit, "61 seconds"),
        (429, "insufficient_quota", &[], ErrorCode::RateLimit, "credit"),
        (500, "no", &[("x-should-retry", "false")], ErrorCode::ApiError, "500: no"),
        (401, API_KEY, &[], ErrorCode::Auth, "[hidden]. Check the API key"),
        (0, "", &[], ErrorCode::ApiError, "redirect"),
    ] {
        let (result, request_times) =
            run_with_fake_host(move |_, _| respond_with_error(status, message, headers), complete_default);
        let error = result.unwrap_err().error;
        assert!(error.code == code && error.message.contains(expected_text) && request_times == [0], "{error}");
    }
}

#[test]
fn a_truncated_stream_is_retried_only_before_output() {
    for (content, request_count) in [("", 2), ("par", 1)] {
        let truncated_stream = encode_sse([json!({ "choices": [{ "delta": { "content": content } }] })]);
        let (result, request_times) = run_with_fake_host(
            move |host, _| if is_first_request(host) { respond_with(&truncated_stream) } else { respond_ok(0) },
            complete_default,
        );
        assert_eq!(request_times.len(), request_count);
        assert_eq!(result.err().map(|failure| failure.recovery), (request_count == 1).then_some(Recovery::None));
    }
}

#[test]
fn requests_are_not_throttled_or_timed_out_before_a_rate_limit_error() {
    assert_eq!(run_with_fake_host(|_, _| respond_ok(3_600_000), send_burst), (60, vec![0; 60]));
}

#[test]
fn a_burst_finishes_under_a_limit_on_concurrency_or_rate() {
    // The server accepts `max_requests` in any `window_ms`, and each takes `duration_ms`.
    for (max_requests, window_ms, duration_ms, headers) in [
        (2, 20_000, 20_000, &[][..]),
        (3, 100, 100, &[("retry-after", "1")]),
        (5, 1000, 10, &[("retry-after", "1")]),
        (10, 10_000, 10, &[]),
    ] {
        let accepted = RefCell::new(Vec::<Millis>::new());
        let handler = move |host: &FakeHost, _: &_| {
            let mut accepted = accepted.borrow_mut();
            accepted.retain(|start| start + window_ms > host.now());
            if accepted.len() == max_requests {
                return respond_with_error(429, "busy", headers);
            }
            accepted.push(host.now());
            respond_ok(duration_ms)
        };
        let (success_count, request_times) = run_with_fake_host(handler, send_burst);
        let ideal_duration_ms = 60 / max_requests as Millis * window_ms;
        assert!(
            success_count == 60
                && request_times.len() < 170
                && request_times[request_times.len() - 1] < 2 * ideal_duration_ms + 5000,
            "{max_requests} in {window_ms}: {request_times:?}"
        );
    }
}

#[test]
fn a_burst_that_is_always_rate_limited_fails_together() {
    let (success_count, request_times) = run_with_fake_host(|_, _| respond_with_error(429, "busy", &[]), send_burst);
    assert_eq!((success_count, request_times.len()), (0, 65));
}

#[test]
fn a_dropped_request_keeps_its_text_and_releases_its_slot() {
    let handler = |host: &FakeHost, _: &_| {
        if is_first_request(host) { respond_with_error(429, "busy", &[]) } else { respond_ok(10_000) }
    };
    let (texts, request_times) = run_with_fake_host(handler, async |client| {
        let (mut response, model, prompt) =
            (ModelResponse::default(), create_model(ApiFormat::Openai), create_prompt());
        let dropped_request =
            client.host.with_timeout(2000, client.complete(&model, &prompt, &mut response, &NoopObserver));
        let next_request = async {
            client.host.runtime.sleep(100).await;
            complete_default(client).await
        };
        let next_request = futures::join!(dropped_request, next_request).1;
        [response.text, next_request.unwrap()]
    });
    assert_eq!((texts, request_times), (["ok".into(), "ok".into()], vec![0, 500, 2000]));
}

#[test]
fn the_output_limit_field_falls_back_and_is_remembered() {
    for (preset, rejected_field) in [(None, "max_tokens"), (Some("azure"), "max_completion_tokens")] {
        let model =
            Model { preset: preset.map(Into::into), max_output_tokens: Some(9), ..create_model(ApiFormat::Openai) };
        let (results, request_times) = run_with_fake_host(
            move |_, request| match str::from_utf8(request.body.as_ref().unwrap()).unwrap().contains(rejected_field) {
                true => respond_with_error(400, &format!("Unsupported parameter: '{rejected_field}'"), &[]),
                false => respond_ok(0),
            },
            async move |client| {
                [
                    complete_prompt(client, &model, &create_prompt()).await,
                    complete_prompt(client, &model, &create_prompt()).await,
                ]
            },
        );
        assert!(results.iter().all(Result::is_ok) && request_times.len() == 3);
    }
    let (result, request_times) = run_with_fake_host(
        |_, _| respond_with_error(400, "Unsupported parameter: 'max_tokens'", &[]),
        complete_default,
    );
    assert!(result.is_err() && request_times.len() == 1, "a field that was not sent has no fallback");
}

#[test]
fn disabled_thinking_falls_back_to_low_effort() {
    for api_format in [ApiFormat::Responses, ApiFormat::Openai] {
        let model = Model { thinking: Some(ThinkingLevel::Off), ..create_model(api_format) };
        let handler = move |host: &FakeHost, request: &crate::host::HttpRequest| {
            let body = str::from_utf8(request.body.as_ref().unwrap()).unwrap();
            if is_first_request(host) {
                let message = "Unsupported value: 'none' is not supported with the 'gpt-5-mini' model.";
                let error = json!({ "error": { "message": message, "param": "reasoning.effort" } });
                return FakeResponse { status: Some(400), ..respond_with(error) };
            }
            assert!(body.contains(r#"effort":"low""#) && !body.contains("summary"), "{body}");
            respond_with(create_full_stream(api_format))
        };
        let (result, request_times) =
            run_with_fake_host(handler, async move |client| complete_prompt(client, &model, &create_prompt()).await);
        assert!(result.is_ok() && request_times.len() == 2);
    }
}

fn get_body_text(request: &crate::host::HttpRequest) -> &str {
    str::from_utf8(request.body.as_ref().unwrap()).unwrap()
}

#[test]
fn a_rejected_temperature_is_omitted_and_a_rejected_tool_choice_becomes_an_instruction() {
    let handler = |_: &FakeHost, request: &_| match get_body_text(request) {
        body if body.contains("temperature") => respond_with_error(400, "Unsupported parameter: 'temperature'", &[]),
        body if body.contains("tool_choice") => respond_with_error(400, "tool_choice is not supported", &[]),
        body => {
            assert!(body.contains("must call one of your tools") && !body.contains(r#"{"oneOf":"#), "{body}");
            respond_ok(0)
        }
    };
    let (result, request_times) = run_with_fake_host(handler, async |client| {
        let tool = ToolSpec { name: "t".into(), description: String::new(), parameters: json!({ "oneOf": [{}] }) };
        let generation = serde_json::from_value(json!({ "temperature": 0, "toolChoice": "required" })).unwrap();
        let prompt = Prompt { tools: vec![&tool], generation, ..create_prompt() };
        complete_prompt(client, &create_model(ApiFormat::Openai), &prompt).await
    });
    assert_eq!((result, request_times.len()), (Ok("ok".into()), 3));
}

#[test]
fn azure_falls_back_to_the_format_that_the_deployment_supports() {
    for (saved_format, served_format, served_path, status, message) in [
        (
            ApiFormat::Openai,
            ApiFormat::Responses,
            "/responses",
            400,
            "Function tools are not supported. Use /v1/responses.",
        ),
        (ApiFormat::Responses, ApiFormat::Openai, "/chat/completions", 400, "The requested operation is unsupported."),
        (ApiFormat::Responses, ApiFormat::Openai, "/chat/completions", 404, "Resource not found"),
    ] {
        let handler = move |_: &FakeHost, request: &crate::host::HttpRequest| {
            if request.url.ends_with(served_path) {
                respond_with(create_full_stream(served_format))
            } else {
                respond_with_error(status, message, &[])
            }
        };
        let (results, request_times) = run_with_fake_host(handler, async move |client| {
            let model = Model { base_url: "r.openai.azure.com".into(), ..create_model(saved_format) };
            let prompt = create_prompt();
            [complete_prompt(client, &model, &prompt).await, complete_prompt(client, &model, &prompt).await]
        });
        assert_eq!((results, request_times.len()), ([Ok("Привіт 😀".into()), Ok("Привіт 😀".into())], 3));
    }
}

#[test]
fn after_a_signature_is_rejected_only_earlier_reasoning_is_omitted() {
    let signature_counts = Rc::new(RefCell::new(Vec::new()));
    let recorded_counts = signature_counts.clone();
    let handler = move |host: &FakeHost, request: &_| {
        let body = get_body_text(request);
        recorded_counts.borrow_mut().push(body.matches("SIG").count());
        let signature = if is_first_request(host) { "STALE_SIG" } else { "SIG" };
        if body.contains("STALE_SIG") {
            respond_with_error(400, "Invalid `signature` in `thinking` block.", &[])
        } else {
            respond_with(create_full_stream(ApiFormat::Anthropic).replace("SIG", signature))
        }
    };
    run_with_fake_host(handler, async |client| {
        let mut responses = Vec::<ModelResponse>::new();
        for _ in 0..4 {
            let mut prompt = create_prompt();
            for ModelResponse { text, thinking, replay, .. } in &responses {
                let entry =
                    PromptEntry::Assistant { text: text.into(), thinking, tool_calls: &[], replay: replay.as_ref() };
                prompt.entries.extend([entry, create_user_entry("next")]);
            }
            let mut response = ModelResponse::default();
            client.complete(&create_model(ApiFormat::Anthropic), &prompt, &mut response, &NoopObserver).await.unwrap();
            response.replay = serde_json::from_value(json!(response.replay)).unwrap();
            responses.push(response);
        }
    });
    assert_eq!(*signature_counts.borrow(), [0, 1, 0, 1, 2]);
}

#[test]
fn an_unverified_organization_falls_back_to_non_streaming() {
    let message = json!({ "type": "message", "content": [{ "type": "output_text", "text": "ok" }] });
    for (api_format, full_response) in [
        (ApiFormat::Responses, json!({ "object": "response", "status": "completed", "output": [message] })),
        (ApiFormat::Openai, json!({ "choices": [{ "message": { "content": "ok" }, "finish_reason": "stop" }] })),
    ] {
        let handler = move |_: &FakeHost, request: &crate::host::HttpRequest| {
            let body = str::from_utf8(request.body.as_ref().unwrap()).unwrap();
            match body.contains(r#""stream":false"#) && !body.contains("stream_options") {
                true => respond_with(&full_response),
                false => respond_with_error(400, "Your organization must be verified to stream this model.", &[]),
            }
        };
        let (result, request_times) = run_with_fake_host(handler, async move |client| {
            complete_prompt(client, &create_model(api_format), &create_prompt()).await
        });
        assert_eq!((result, request_times.len()), (Ok("ok".into()), 2));
    }
}

#[test]
fn a_connection_test_is_sent_once_and_times_out() {
    let test_connection =
        async |client: &ProviderClient| client.test_connection(&create_model(ApiFormat::Openai)).await;
    assert_eq!(run_with_fake_host(|_, _| respond_ok(0), test_connection).0.unwrap().text, "ok");
    assert_eq!(run_with_fake_host(|_, _| respond_with_error(503, "down", &[]), test_connection).1, [0]);
    let timeout_result =
        run_with_fake_host(|_, _| FakeResponse { close_delay_ms: 3_600_000, ..respond_with("") }, test_connection).0;
    assert!(timeout_result.unwrap_err().message.contains("60 seconds"));
}

#[test]
fn models_are_listed_across_pages() {
    let urls = Rc::new(RefCell::new(Vec::new()));
    let recorded_urls = urls.clone();
    let handler = move |host: &FakeHost, request: &crate::host::HttpRequest| {
        recorded_urls.borrow_mut().push(request.url.clone());
        let priced_model =
            json!({ "id": "a", "context_length": 9000, "pricing": { "prompt": "0.0000003", "completion": "0" } });
        respond_with(match is_first_request(host) {
            true => {
                json!({ "data": [{ "id": "claude-x", "display_name": "X", "max_tokens": 64 }], "has_more": true, "last_id": "claude-x" })
            }
            false => json!({ "data": [priced_model] }),
        })
    };
    let models =
        run_with_fake_host(handler, async |client| client.list_models(&create_model(ApiFormat::Anthropic)).await)
            .0
            .unwrap();
    assert_eq!(urls.borrow()[1], "https://llm.example/v1/models?after_id=claude-x");
    assert_eq!((models[0].context_window, models[0].price.unwrap().input), (Some(9000), 0.3));
    assert_eq!((&*models[1].name, models[1].context_window, models[1].max_output_tokens), ("X", None, Some(64)));
}
