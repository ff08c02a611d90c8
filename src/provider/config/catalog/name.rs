//! Parses model names into a family, a variant and a version.

/// Words that do not distinguish one model from another.
const IGNORED_WORDS: [&str; 3] = ["latest", "preview", "exp"];

/// `claude-opus-4-7-20260101` has the words `claude` and `opus`, and the version `[4, 7]`.
#[derive(Debug, Default, PartialEq)]
pub struct ModelName<'a> {
    /// The first one is the family.
    pub words: Vec<&'a str>,
    /// Without trailing zeros.
    pub version: Vec<u8>,
}

impl<'a> ModelName<'a> {
    /// `name` is in lower case. A gateway's `vendor/` prefix and dates are ignored.
    pub fn parse(name: &'a str) -> Self {
        let (mut parsed, mut is_version_complete) = (Self::default(), false);
        for segment in name.rsplit('/').next().unwrap_or_default().split(['-', '.', '_', ':', '@', ' ']) {
            let word = segment.trim_end_matches(|character: char| character.is_ascii_digit());
            let digits = &segment[word.len()..];
            if !word.is_empty() {
                is_version_complete |= !parsed.version.is_empty();
                parsed.words.extend(Some(word).filter(|word| !IGNORED_WORDS.contains(word)));
            }
            let is_date = digits.len() > 2 || (digits.len() == 2 && digits.starts_with('0'));
            is_version_complete |= is_date;
            if !is_version_complete && let Ok(number) = digits.parse() {
                parsed.version.push(number);
            }
        }
        while parsed.version.pop_if(|number| *number == 0).is_some() {}
        parsed
    }

    /// Ranks `candidate` as a source of values for this model. A greater rank is better, and `None` is unrelated.
    pub fn rank_relative(&self, candidate: &Self) -> Option<(bool, bool, usize, Vec<u8>)> {
        if self.words.first()? != candidate.words.first()? {
            return None;
        }
        let is_same_variant = self.words == candidate.words;
        if self.version.is_empty() {
            // A name such as `claude-opus-latest` is an alias of the newest version.
            return is_same_variant.then(|| (true, candidate.version.is_empty(), 0, candidate.version.clone()));
        }
        let is_more_general = candidate.words.iter().all(|word| self.words.contains(word));
        let shared_word_count = if is_more_general { candidate.words.len() } else { 0 };
        let is_predecessor = !candidate.version.is_empty() && candidate.version <= self.version;
        is_predecessor.then(|| (is_same_variant, is_more_general, shared_word_count, candidate.version.clone()))
    }
}

/// The major and minor version, if `name` contains `family`: `claude-opus-4-7` is (4, 7). Dates are ignored, and a name
/// without a version number is treated as the newest version.
pub fn parse_version(name: &str, family: &str) -> Option<(u8, u8)> {
    let (_, rest) = name.split_once(family)?;
    let mut numbers = rest
        .split(['-', '.', '@'])
        .map(|segment| segment.parse().ok().filter(|_| segment.len() <= 2))
        .skip_while(Option::is_none);
    Some((numbers.next().flatten().unwrap_or(u8::MAX), numbers.next().flatten().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::ModelName;

    #[test]
    fn names_are_split_into_words_and_a_version() {
        for (name, words, version) in [
            ("claude-opus-4-7-20260101", "claude opus", &[4, 7][..]),
            ("anthropic/claude-opus-4.7", "claude opus", &[4, 7]),
            ("claude-sonnet-4-0", "claude sonnet", &[4]),
            ("qwen3.8-max-0902", "qwen max", &[3, 8]),
            ("qwen-plus-2025-09-11", "qwen plus", &[]),
            ("kimi-k3.1-pro", "kimi k pro", &[3, 1]),
            ("gemini-3.1-pro-preview-04-2026", "gemini pro", &[3, 1]),
            ("gpt-4o-mini", "gpt 4o mini", &[]),
            ("模型-99999999999999999999", "模型", &[]),
            ("", "", &[]),
        ] {
            let parsed = ModelName::parse(name);
            assert_eq!((parsed.words.join(" ").as_str(), parsed.version.as_slice()), (words, version), "{name}");
        }
    }

    #[test]
    fn versions_are_parsed_from_model_names() {
        for (name, version) in [
            ("claude-3-5-sonnet-20241022", Some((3, 5))),
            ("claude-sonnet-4-20250514", Some((4, 0))),
            ("anthropic/claude-haiku-4.5", Some((4, 5))),
            ("claude-preview", Some((u8::MAX, 0))),
            ("qwen-3", None),
        ] {
            assert_eq!(super::parse_version(name, "claude"), version, "{name}");
        }
    }
}
