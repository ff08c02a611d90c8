//! Extracts reasoning from text. Servers without a reasoning parser leave `<think>...</think>` at the start of the
//! text. If the chat template puts the opening tag in the prompt, the text has only the closing tag.

use crate::{domain::json, provider::ModelResponse};

const OPEN_TAG: &str = "<think>";
const CLOSE_TAG: &str = "</think>";

#[derive(Default)]
pub struct ThinkTagParser {
    state: ParserState,
    /// Emitted as text unless an opening tag follows it.
    leading_whitespace: String,
    /// Input that may be the prefix of a tag.
    buffer: String,
}

#[derive(Default, PartialEq)]
enum ParserState {
    #[default]
    Start,
    InsideTags,
    /// Skipping the whitespace after the closing tag.
    AfterCloseTag,
    Text,
}

impl ThinkTagParser {
    pub fn push(&mut self, mut delta: &str, response: &mut ModelResponse) {
        match self.state {
            ParserState::Text => response.text.push_str(delta),
            ParserState::Start => {
                if self.buffer.is_empty() {
                    let trimmed = delta.trim_start();
                    self.leading_whitespace.push_str(&delta[..delta.len() - trimmed.len()]);
                    delta = trimmed;
                }
                self.buffer.push_str(delta);
                if self.buffer.starts_with(OPEN_TAG) {
                    self.leading_whitespace.clear();
                    self.transition(ParserState::InsideTags, OPEN_TAG.len(), response);
                } else if !OPEN_TAG.starts_with(&self.buffer) {
                    self.flush(response);
                    self.state = ParserState::Text;
                }
            }
            ParserState::InsideTags => {
                self.buffer.push_str(delta);
                if let Some(end) = self.buffer.find(CLOSE_TAG) {
                    response.thinking.push_str(&self.buffer[..end]);
                    self.transition(ParserState::AfterCloseTag, end + CLOSE_TAG.len(), response);
                } else {
                    let partial_tag_index =
                        self.buffer.rfind('<').filter(|&start| CLOSE_TAG.starts_with(&self.buffer[start..]));
                    response
                        .thinking
                        .push_str(self.buffer.drain(..partial_tag_index.unwrap_or(self.buffer.len())).as_str());
                }
            }
            ParserState::AfterCloseTag if delta.trim_start().is_empty() => {}
            ParserState::AfterCloseTag => {
                response.text.push_str(delta.trim_start());
                self.state = ParserState::Text;
            }
        }
    }

    /// Enters `state`, and parses the buffered input from the offset `tag_end`.
    fn transition(&mut self, state: ParserState, tag_end: usize, response: &mut ModelResponse) {
        self.state = state;
        let buffer = std::mem::take(&mut self.buffer);
        self.push(&buffer[tag_end..], response);
    }

    pub fn flush(&mut self, response: &mut ModelResponse) {
        let target = if self.state == ParserState::InsideTags { &mut response.thinking } else { &mut response.text };
        target.push_str(&std::mem::take(&mut self.leading_whitespace));
        target.push_str(&std::mem::take(&mut self.buffer));
    }
}

impl ModelResponse {
    /// Moves text that ends in a closing tag with no opening tag to `thinking`. Call it once the response is complete:
    /// before the tag arrives, that text is indistinguishable from content, so it has been streamed as content.
    pub fn extract_unopened_reasoning(&mut self) {
        if self.thinking.is_empty()
            && let Some(index) = find_unopened_tag(&self.text)
        {
            self.thinking = self.text[..index].trim().into();
            self.text = self.text[index + CLOSE_TAG.len()..].trim_start().into();
        }
    }
}

/// The index of the first closing tag that is a delimiter, and not a mention in prose, code or JSON.
fn find_unopened_tag(text: &str) -> Option<usize> {
    if !text.contains(CLOSE_TAG) || json::parse_value(text).is_ok() {
        return None;
    }
    let (mut scanned_length, mut is_in_fence, mut is_in_code_span) = (0, false, false);
    for (index, _) in text.match_indices(CLOSE_TAG) {
        let segment = &text[std::mem::replace(&mut scanned_length, index)..index];
        if segment.contains(OPEN_TAG) {
            return None;
        }
        is_in_fence ^= segment.matches("```").count() % 2 == 1;
        let last_line = segment.rsplit('\n').next().unwrap_or_default();
        is_in_code_span =
            (is_in_code_span && last_line.len() == segment.len()) ^ (last_line.matches('`').count() % 2 == 1);
        let (before, after) = (&text[..index], &text[index + CLOSE_TAG.len()..]);
        let is_delimiter =
            before.trim_end_matches(' ').chars().next_back().is_none_or(|last| "\n.!?。！？".contains(last))
                || before.ends_with(|last: char| last.is_ascii_alphanumeric())
                || after.starts_with(['\r', '\n', '{']);
        if is_delimiter && !is_in_fence && !is_in_code_span {
            return Some(index);
        }
    }
    None
}
