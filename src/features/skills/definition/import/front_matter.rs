//! Parses the YAML front matter of a Markdown file. The event parser expands no aliases and does not recurse on
//! nesting.

use saphyr_parser::{Event, Parser, ScanError};

use crate::domain::{Error, Result};

const MAX_HEADER_BYTES: usize = 64 * 1024;

/// The top-level keys, each with its scalar or the scalars of its list.
#[derive(Default)]
pub struct FrontMatter(Vec<(String, Vec<String>)>);

impl FrontMatter {
    /// Returns the front matter and the remaining text. Blank lines, a title or a comment may precede the front matter.
    pub fn extract_from(text: &str) -> Result<(Self, String)> {
        let mut offset = 0;
        let mut fences = text.split_inclusive('\n').filter_map(|line| {
            offset += line.len();
            (line.trim() == "---").then_some(offset - line.len()..offset)
        });
        let Some(opening_fence) = fences.next() else { return Ok((Self::default(), text.into())) };
        let closing_fence = fences.next();
        let (preamble, yaml) = (
            &text[..opening_fence.start],
            &text[opening_fence.end..closing_fence.as_ref().map_or(text.len(), |closing_fence| closing_fence.start)],
        );
        let has_label =
            |line: &str| ["name:", "description:"].iter().any(|key| line.to_ascii_lowercase().starts_with(key));
        // Later in the file, `---` is a Markdown horizontal rule.
        if !preamble.trim().is_empty() && (preamble.trim().lines().count() > 3 || !yaml.lines().any(has_label)) {
            return Ok((Self::default(), text.into()));
        }
        let closing_fence =
            closing_fence.ok_or_else(|| Error::invalid("The header is not closed. End it with a line of ---."))?;
        if yaml.len() > MAX_HEADER_BYTES {
            return Err(Error::invalid(format!(
                "The header may be at most {} KB. Shorten it.",
                MAX_HEADER_BYTES / 1024
            )));
        }
        // Text copied from a web page often contains no-break spaces, which YAML does not treat as whitespace.
        let yaml = &yaml.replace('\u{A0}', " ");
        let header =
            parse_yaml(yaml).or_else(|error| parse_yaml(&quote_values(yaml)).map_err(|_| error)).map_err(|error| {
                let line = preamble.lines().count() + 1 + error.marker().line();
                Error::invalid(format!("The header is not valid YAML at line {line}: {}.", error.info()))
            })?;
        Ok((header, format!("{preamble}{}", &text[closing_fence.end..])))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str())
    }

    pub fn get_list(&self, key: &str) -> &[String] {
        self.0.iter().rfind(|(name, _)| name == key).map_or(&[], |(_, values)| values)
    }

    pub fn get_text(&self, key: &str) -> String {
        self.get_list(key).join(" ")
    }
}

fn parse_yaml(yaml: &str) -> Result<FrontMatter, ScanError> {
    let mut entries: Vec<(String, Vec<String>)> = Vec::new();
    let mut depth = 0;
    let mut is_in_value = false;
    for event in Parser::new_from_str(yaml) {
        match event?.0 {
            Event::Scalar(key, ..) if depth == 1 && !is_in_value => {
                entries.push((key.to_ascii_lowercase(), Vec::new()));
                is_in_value = true;
                continue;
            }
            Event::Scalar(value, ..) if is_in_value && depth <= 2 && !value.is_empty() => {
                if let Some((_, values)) = entries.last_mut() {
                    values.push(value.into());
                }
            }
            Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
        is_in_value &= depth > 1;
    }
    Ok(FrontMatter(entries))
}

/// Quotes values that are invalid YAML but that other tools accept, such as `description: Use when: asked` and
/// `argument-hint: [a] [b]`.
fn quote_values(yaml: &str) -> String {
    let quote_line = |line: &str| match line.split_once(": ") {
        Some((key, value)) if !key.starts_with([' ', '-', '#']) && parse_yaml(line).is_err() => {
            format!("{key}: '{}'\n", value.trim().replace('\'', "''"))
        }
        _ => format!("{}\n", line.replace('\t', "  ")),
    };
    yaml.lines().map(quote_line).collect()
}
