//! Parses the price fields of the model form.

use crate::domain::{Error, ModelPrice, Result};
use icu_normalizer::uts46::Uts46MapperBorrowed;
use serde::Deserialize;

/// The raw input of each field, in US dollars per million tokens.
#[derive(Default, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct PriceFields {
    pub price_input: String,
    pub price_output: String,
    pub price_cache_read: String,
    pub price_cache_write: String,
}

/// Returns `None` if every field is blank. An error names its field.
pub fn parse_price(fields: &PriceFields) -> Result<Option<ModelPrice>> {
    let input = parse_amount("priceInput", &fields.price_input)?;
    let output = parse_amount("priceOutput", &fields.price_output)?;
    let cache_read = parse_amount("priceCacheRead", &fields.price_cache_read)?;
    let cache_write = parse_amount("priceCacheWrite", &fields.price_cache_write)?;
    match (input, output, cache_read.or(cache_write)) {
        (Some(input), Some(output), _) => Ok(Some(ModelPrice { input, output, cache_read, cache_write })),
        (None, None, None) => Ok(None),
        _ => {
            let field = if input.is_none() { "priceInput" } else { "priceOutput" };
            Err(Error::invalid_field(field, "Give both the input and the output price."))
        }
    }
}

/// Accepts a currency sign, white space, full-width characters and a decimal comma.
fn parse_amount(field: &'static str, raw_input: &str) -> Result<Option<f64>> {
    // UTS 46 is NFKC with case folding, and also maps the ideographic full stop to a period.
    let characters = raw_input.chars().filter(|character| !character.is_whitespace());
    let text: String = Uts46MapperBorrowed::new().map_normalize(characters).collect();
    if text.is_empty() {
        return Ok(None);
    }
    let amount = ["usd", "us$", "$"].iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(&text);
    let amount = ["usd", "$", "美元"].iter().find_map(|suffix| amount.strip_suffix(suffix)).unwrap_or(amount);
    if has_ambiguous_comma(amount) {
        let message = "This comma could separate decimals or thousands. Write 1.25 or 1250, for example.";
        return Err(Error::invalid_field(field, message));
    }
    match amount.replace(',', ".").parse::<f64>() {
        Ok(value) if value.is_finite() && value.is_sign_positive() => Ok(Some(value)),
        _ => Err(Error::invalid_field(field, "Enter an amount such as 0.15.")),
    }
}

/// Whether `amount` is like `1,250`, which is also an integer with a thousands separator.
fn has_ambiguous_comma(amount: &str) -> bool {
    amount.trim_start_matches('+').split_once(',').is_some_and(|(head, tail)| {
        let is_numeric = head.bytes().chain(tail.bytes()).all(|byte| byte.is_ascii_digit());
        is_numeric && (1..=3).contains(&head.len()) && !head.starts_with('0') && tail.len() == 3
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_fields(texts: [&str; 4]) -> Result<Option<ModelPrice>> {
        let [price_input, price_output, price_cache_read, price_cache_write] = texts.map(String::from);
        parse_price(&PriceFields { price_input, price_output, price_cache_read, price_cache_write })
    }

    #[test]
    fn amounts_are_parsed_in_common_notations() {
        for text in ["0.15", ".15", " $ 0.15 ", "US$0.15", "0,15 USD", "0,150", "＄０．１５", "0。15美元", "1.5e-1"]
        {
            assert_eq!(parse_amount("priceInput", text), Ok(Some(0.15)), "{text}");
        }
    }

    #[test]
    fn invalid_and_ambiguous_amounts_are_rejected() {
        for text in ["-1", "-0", "$", "free", "inf", "NaN", "1e999", "1,250.5", "€1", "1.2.3"] {
            assert_eq!(
                parse_amount("priceInput", text).unwrap_err().message,
                "Enter an amount such as 0.15.",
                "{text}"
            );
        }
        for text in ["1,250", "$999，000", "+1,250"] {
            assert!(parse_amount("priceInput", text).unwrap_err().message.starts_with("This comma"), "{text}");
        }
    }

    #[test]
    fn price_requires_both_input_and_output() {
        assert_eq!(parse_fields(["", " ", "", ""]), Ok(None));
        let expected = ModelPrice { input: 0.0, output: 15.0, cache_read: None, cache_write: Some(3.75) };
        assert_eq!(parse_fields(["0", "15", "", "3.75"]), Ok(Some(expected)));
        for (texts, field) in [(["3", "", "", ""], "priceOutput"), (["", "", "1", ""], "priceInput")] {
            assert_eq!(
                parse_fields(texts),
                Err(Error::invalid_field(field, "Give both the input and the output price."))
            );
        }
    }
}
