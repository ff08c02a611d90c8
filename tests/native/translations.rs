//! Checks the Chinese catalogue against the string literals of the crate. See "Adding a message" in docs/development.md.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use regex_lite::{Captures, Regex};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    sync::LazyLock,
};

const CATALOGUE_PATH: &str = "extension/src/ui/core-messages/zh-rust.json";
/// By path prefix, regular expressions for the start of each literal that is not a message, such as a prompt.
const EXEMPTIONS_PATH: &str = "tests/fixtures/untranslated-literals.json";
/// Functions and macros whose literal arguments are panic messages, text to search for, or notes to the reader.
const IGNORED_CALLS: &str = "expect panic unreachable assert assert_eq debug_assert contains starts_with ends_with \
                             strip_prefix strip_suffix split split_once rsplit_once find ignore_failure \
                             spawn_ignoring_failure";

static LITERALS: LazyLock<Vec<SourceLiteral>> = LazyLock::new(|| {
    let mut literals = Vec::new();
    collect_from_file("src/lib.rs", "src", &mut literals);
    literals
});

struct SourceLiteral {
    path: String,
    /// Trimmed, and with the placeholders of a format string numbered in order of appearance.
    template: String,
    /// Whether the literal is an argument of an `Error` constructor, where no exemption applies.
    is_error: bool,
}

impl SourceLiteral {
    /// Whether it has several words, of which at least one is not an identifier or a placeholder.
    fn is_prose(&self) -> bool {
        let is_word = |token: &str| {
            let word = token.trim_end_matches(['.', ',', ':']);
            word.len() > 1 && word.chars().all(|character| character.is_ascii_alphabetic())
        };
        self.template.contains(' ') && self.template.split(' ').any(is_word)
    }

    fn is_exempted_by(&self, (path_prefix, pattern): &(String, Regex)) -> bool {
        !self.is_error && self.path.starts_with(path_prefix) && pattern.is_match(&self.template)
    }
}

fn read_file(path: &str) -> Option<String> {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).ok()
}

fn read_catalogue() -> BTreeMap<String, String> {
    serde_json::from_str(&read_file(CATALOGUE_PATH).unwrap()).unwrap()
}

fn read_exemptions() -> Vec<(String, Regex)> {
    let by_path: BTreeMap<String, Vec<String>> = serde_json::from_str(&read_file(EXEMPTIONS_PATH).unwrap()).unwrap();
    let compile_pattern = |pattern: &String| Regex::new(&format!("^(?:{pattern})")).unwrap();
    by_path
        .iter()
        .flat_map(|(path, patterns)| patterns.iter().map(|pattern| (path.clone(), compile_pattern(pattern))))
        .collect()
}

/// Follows `mod` declarations, whose files are in `directory`, and skips the modules that the WASM build omits.
fn collect_from_file(path: &str, directory: &str, literals: &mut Vec<SourceLiteral>) {
    for item in syn::parse_file(&read_file(path).unwrap()).unwrap().items {
        match item {
            syn::Item::Mod(module) if module.attrs.iter().any(excludes_wasm_build) => {}
            syn::Item::Mod(module) if module.content.is_none() => {
                let directory = format!("{directory}/{}", module.ident);
                let candidates = [format!("{directory}.rs"), format!("{directory}/mod.rs")];
                let path = candidates.iter().find(|path| read_file(path).is_some()).unwrap();
                collect_from_file(path, &directory, literals);
            }
            item => collect_from_tokens(item.into_token_stream(), path, "", false, literals),
        }
    }
}

fn excludes_wasm_build(attribute: &syn::Attribute) -> bool {
    let condition = attribute.meta.to_token_stream().to_string().replace(' ', "");
    condition == "cfg(test)"
        || condition == r#"cfg(not(target_arch="wasm32"))"#
        || condition.starts_with("cfg(all(test,")
}

/// Walks tokens, since a syntax tree does not enter macros. `callee` is the path before the group that holds `tokens`.
fn collect_from_tokens(
    tokens: TokenStream,
    path: &str,
    callee: &str,
    is_error: bool,
    literals: &mut Vec<SourceLiteral>,
) {
    let mut is_format_string = matches!(callee, "format!" | "write!" | "writeln!");
    let mut preceding_path = String::new();
    for token in tokens {
        match token {
            TokenTree::Ident(identifier) if preceding_path.ends_with("::") => preceding_path += &identifier.to_string(),
            TokenTree::Ident(identifier) => preceding_path = identifier.to_string(),
            TokenTree::Punct(punctuation) if matches!(punctuation.as_char(), ':' | '!') => {
                preceding_path.push(punctuation.as_char())
            }
            TokenTree::Punct(punctuation) => preceding_path = punctuation.to_string(),
            TokenTree::Group(group) => {
                let callee = std::mem::take(&mut preceding_path);
                let is_attribute = group.delimiter() == Delimiter::Bracket && callee.starts_with('#');
                let is_ignored = IGNORED_CALLS.split(' ').any(|name| name == callee.trim_end_matches('!'));
                if !is_attribute && !is_ignored {
                    let is_error = is_error || callee.starts_with("Error::");
                    collect_from_tokens(group.stream(), path, &callee, is_error, literals);
                }
            }
            TokenTree::Literal(literal) => {
                if let syn::Lit::Str(literal) = syn::Lit::new(literal) {
                    let text = literal.value();
                    let text = if std::mem::take(&mut is_format_string) { number_placeholders(&text) } else { text };
                    literals.push(SourceLiteral { path: path.into(), template: text.trim().into(), is_error });
                }
            }
        }
    }
}

fn number_placeholders(format_string: &str) -> String {
    static BRACES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{\{|\}\}|\{[^{}]*\}").unwrap());
    let mut indexes = 0..;
    let replace_match = |captures: &Captures| match &captures[0] {
        escaped @ ("{{" | "}}") => escaped[1..].to_owned(),
        _ => format!("{{{}}}", indexes.next().unwrap()),
    };
    BRACES.replace_all(format_string, replace_match).into()
}

fn list_placeholders(template: &str) -> BTreeSet<&str> {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{(\d+)(:t)?\}").unwrap());
    PLACEHOLDER.captures_iter(template).map(|captures| captures.get(1).unwrap().as_str()).collect()
}

#[test]
fn templates_are_extracted_from_calls_and_macros() {
    let source = r#"
        #[doc = "An attribute."]
        fn run() {
            on_demand!(Error::invalid(format!("No {name} in {{{:?}}}.", "the {list}")));
            value.expect("a panic message");
        }"#;
    let mut literals = Vec::new();
    collect_from_tokens(source.parse().unwrap(), "", "", false, &mut literals);
    let templates: Vec<_> = literals.iter().map(|literal| (literal.template.as_str(), literal.is_error)).collect();
    assert_eq!(templates, [("No {0} in {{1}}.", true), ("the {list}", true)]);
}

#[test]
fn every_message_has_a_translation() {
    let (catalogue, exemptions) = (read_catalogue(), read_exemptions());
    let missing: BTreeSet<String> = LITERALS
        .iter()
        .filter(|literal| literal.is_prose() && !catalogue.contains_key(&literal.template))
        .filter(|literal| !exemptions.iter().any(|exemption| literal.is_exempted_by(exemption)))
        .map(|literal| format!("{}: {}\n", literal.path, serde_json::json!(literal.template)))
        .collect();
    let listing = String::from_iter(missing);
    assert!(
        listing.is_empty(),
        "Add each to {CATALOGUE_PATH}, or to {EXEMPTIONS_PATH} if no page shows it:\n{listing}"
    );
}

#[test]
fn no_translation_or_exemption_is_stale() {
    let mut catalogue = read_catalogue();
    catalogue.retain(|template, _| LITERALS.iter().all(|literal| literal.template != *template));
    let mut exemptions = read_exemptions();
    exemptions.retain(|exemption| !LITERALS.iter().any(|literal| literal.is_exempted_by(exemption)));
    assert!(catalogue.is_empty() && exemptions.is_empty(), "No literal matches {catalogue:#?} or {exemptions:#?}");
}

#[test]
fn every_translation_has_the_placeholders_of_its_template() {
    for (template, translation) in read_catalogue() {
        assert!(!translation.is_ascii() || translation.contains(":t}"), "{template} is not translated");
        assert_eq!(list_placeholders(&translation), list_placeholders(&template), "{template}");
    }
}
