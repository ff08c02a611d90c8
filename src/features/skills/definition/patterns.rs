//! The slash and placeholder grammars as JavaScript regular expressions, for the `u` flag. The extension's pages
//! match them at each keystroke, so they are generated into `protocol/constants.ts`.

use super::{
    split_slash,
    template::{MAX_KEY_CHARS, is_key_char},
};

const WHITESPACE_CLASS: &str = r"\p{White_Space}";

/// Group 1 is the name that [`split_slash`] returns. It is empty where no name follows the slash.
pub fn build_slash_pattern() -> String {
    fn is_command(input: &str) -> bool {
        split_slash(input).is_some_and(|slash| slash.name == "a")
    }
    let ignored_ranges = format_ranges(|character| is_command(&format!("{character}/a")));
    let slash_ranges = format_ranges(|character| is_command(&format!("{character}a")));
    format!("^[{ignored_ranges}]*[{slash_ranges}]([^{WHITESPACE_CLASS}]*)")
}

/// Matches one `{{key}}` placeholder.
pub fn build_placeholder_pattern() -> String {
    let symbol_ranges = format_ranges(|character| is_key_char(character) && !character.is_alphanumeric());
    let key = format!(r"[\p{{Alphabetic}}\p{{N}}{symbol_ranges}]{{1,{MAX_KEY_CHARS}}}");
    format!(r"\{{\{{{WHITESPACE_CLASS}*{key}{WHITESPACE_CLASS}*\}}\}}")
}

/// The contents of a character class for the characters that satisfy `predicate`.
fn format_ranges(predicate: fn(char) -> bool) -> String {
    let characters: Vec<_> = ('\0'..=char::MAX).filter(|&character| predicate(character)).collect();
    let escape_char = |character: char| format!(r"\u{{{:x}}}", u32::from(character));
    let runs = characters.chunk_by(|&previous, &next| u32::from(previous) + 1 == u32::from(next));
    runs.map(|run| match run {
        [first, .., last] => format!("{}-{}", escape_char(*first), escape_char(*last)),
        _ => escape_char(run[0]),
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::{super::template::parse_placeholder, *};
    use regress::Regex;

    /// Each line of `templates` with `@` replaced by each character on or near a boundary of the grammars.
    fn list_inputs(templates: &str) -> Vec<String> {
        let boundaries = "\u{2ff}\u{300}\u{36f}\u{375}\u{483}\u{94d}\u{964}\u{e48}\u{17dd}\u{17de}\u{200b}\u{200c}\u{200d}\
                          \u{2028}\u{20d0}\u{3000}\u{feff}／中٣🐆";
        let characters = ('\0'..='\u{ff}').chain(boundaries.chars()).map(String::from);
        characters.flat_map(|text| templates.lines().map(move |template| template.replace('@', &text))).collect()
    }

    #[test]
    fn the_slash_pattern_agrees_with_the_parser() {
        let regex = Regex::with_flags(&build_slash_pattern(), "u").unwrap();
        for input in list_inputs("@/a\n@a\n/@\n/a@b c") {
            let name = regex
                .find(&input)
                .map(|regex_match| &input[regex_match.group(1).unwrap()])
                .filter(|name| !name.is_empty());
            assert_eq!(name, split_slash(&input).map(|slash| slash.name), "{input:?}");
        }
    }

    #[test]
    fn the_placeholder_pattern_agrees_with_the_parser() {
        let regex = Regex::with_flags(&format!("^{}", build_placeholder_pattern()), "u").unwrap();
        let longest_key = "k".repeat(MAX_KEY_CHARS);
        for input in list_inputs(&"{{@}}\n{{@a}}\n{{a@b}}\n{{ a@}}}\n{{KEY@}}".replace("KEY", &longest_key)) {
            let length = regex.find(&input).map(|regex_match| regex_match.end());
            assert_eq!(length, parse_placeholder(&input).map(|(_, length)| length), "{input:?}");
        }
    }
}
