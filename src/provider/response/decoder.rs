//! Decodes a response body, in chunks of any size, into a [`ModelResponse`].

use super::{
    ModelResponse, RequestFailure, ResponseBuilder,
    error::{ProviderError, create_format_error},
    payload::SurrogateJoiner,
    sse,
};
use crate::domain::{Error, Model, limits};
use crate::provider::config::endpoint::Endpoint;
use serde_json::value::RawValue;

/// Why a [`StreamParser`] rejected a payload.
pub enum PayloadError {
    /// The payload is an error that the provider reported.
    ProviderError,
    Malformed,
    Failed(RequestFailure),
}

/// Translates one API format's payloads to `StreamEvent`s.
pub trait StreamParser {
    /// `json` is the data of one event, or the whole body from a server that does not stream.
    fn parse_event(&mut self, json: &str, builder: &mut ResponseBuilder) -> Result<(), PayloadError>;

    /// Handles `data: [DONE]`. The default ignores it, because gateways append it even to a truncated stream.
    fn handle_done_marker(&mut self, _builder: &mut ResponseBuilder) {}

    /// Emits the events that are known only at the end of the stream.
    fn finish(&mut self, _builder: &mut ResponseBuilder) {}
}

/// Writes directly to the caller's response, which therefore retains partial output after an error or cancellation.
pub struct ResponseDecoder<'a> {
    model: &'a Model,
    event_reader: sse::EventReader,
    /// The bytes since the last event. A JSON or HTML body accumulates here.
    unframed_bytes: Vec<u8>,
    surrogate_joiner: SurrogateJoiner,
    parser: Box<dyn StreamParser>,
    builder: ResponseBuilder<'a>,
}

impl<'a> ResponseDecoder<'a> {
    pub fn new(endpoint: &Endpoint<'a>, response: &'a mut ModelResponse) -> Self {
        Self {
            model: endpoint.model,
            event_reader: sse::EventReader::default(),
            unframed_bytes: Vec::new(),
            surrogate_joiner: SurrogateJoiner::default(),
            parser: endpoint.adapter.create_stream_parser(),
            builder: ResponseBuilder::new(response),
        }
    }

    pub fn get_response(&self) -> &ModelResponse {
        self.builder.get_response()
    }

    /// Whether the terminal event has been received.
    pub fn is_done(&self) -> bool {
        self.builder.is_done()
    }

    pub fn feed(&mut self, mut bytes: &[u8]) -> Result<(), RequestFailure> {
        while !self.is_done() {
            let remainder = bytes;
            let Some(event) = self.event_reader.read_event(&mut bytes).map_err(create_limit_error)? else {
                // Allows 1,024 bytes for the framing of an event whose data is just within the limit.
                limits::STREAM_EVENT_SIZE
                    .check((self.unframed_bytes.len() + remainder.len()).saturating_sub(1024))
                    .map_err(create_limit_error)?;
                self.unframed_bytes.extend_from_slice(remainder);
                break;
            };
            self.unframed_bytes.clear();
            self.handle_event(&event)?;
        }
        Ok(())
    }

    /// Finalizes the response. `read_result` is the result of reading the body. `ResponseBuilder::finish` describes
    /// `source` and `id_salt`.
    pub fn finish(
        mut self,
        read_result: Result<(), RequestFailure>,
        source: String,
        id_salt: &str,
    ) -> Result<(), RequestFailure> {
        let result = read_result.and_then(|()| self.parse_remainder());
        self.parser.finish(&mut self.builder);
        self.builder.finish(result.is_ok().then_some(source), id_salt);
        result
    }

    fn parse_remainder(&mut self) -> Result<(), RequestFailure> {
        if self.is_done() {
            return Ok(());
        }
        let unframed_bytes = std::mem::take(&mut self.unframed_bytes);
        let remainder = String::from_utf8_lossy(&unframed_bytes);
        let remainder = remainder.trim_start_matches('\u{feff}').trim();
        let is_json = |text: &str| serde_json::from_str::<&RawValue>(text).is_ok();
        if is_json(remainder) {
            // Gemini without `alt=sse` sends its events as one array.
            match serde_json::from_str::<Vec<&RawValue>>(remainder) {
                Ok(payloads) => payloads.iter().try_for_each(|payload| self.handle_payload(payload.get()))?,
                Err(_) => self.handle_payload(remainder)?,
            }
        } else if let Some(last) = self.event_reader.finish().map_err(create_limit_error)?
            && (last.data == "[DONE]" || is_json(&last.data))
        {
            self.handle_event(&last)?;
        }
        let is_framing = |field: &&str| remainder.starts_with(field) || field.starts_with(remainder);
        let is_event_stream = self.get_response().get_output_size() > 0
            || ["data:", "event:", "id:", "retry:", ":"].iter().any(is_framing);
        if self.builder.is_complete() {
            Ok(())
        } else if is_event_stream {
            Err(RequestFailure::new_transient("The provider's reply ended before it was complete. Try again."))
        } else {
            Err(create_format_error(self.model, remainder).into())
        }
    }

    fn handle_event(&mut self, event: &sse::Event) -> Result<(), RequestFailure> {
        match event.data.trim() {
            data if event.event == "error" => Err(ProviderError::new(None, data).to_failure(self.model, None)),
            "[DONE]" => {
                self.parser.handle_done_marker(&mut self.builder);
                Ok(())
            }
            data if data.starts_with('{') => self.handle_payload(data),
            // For example, a proxy's keep-alive message.
            _ => Ok(()),
        }
    }

    fn handle_payload(&mut self, json: &str) -> Result<(), RequestFailure> {
        crate::domain::json::check_nesting(json).map_err(create_limit_error)?;
        let json = self.surrogate_joiner.repair(json);
        self.parser.parse_event(&json, &mut self.builder).map_err(|error| match error {
            PayloadError::ProviderError => ProviderError::new(None, &json).to_failure(self.model, None),
            PayloadError::Malformed => create_format_error(self.model, &json).into(),
            PayloadError::Failed(failure) => failure,
        })
    }
}

fn create_limit_error(cause: Error) -> RequestFailure {
    Error::api(format!("The provider's response exceeds a limit. {cause}")).into()
}
