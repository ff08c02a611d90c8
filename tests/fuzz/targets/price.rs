//! Fuzzes the price parser. Input: the text of a price field in the model form.
#![no_main]

use margay::features::models::price::{PriceFields, parse_price};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let parse_text = |text: &str| {
        parse_price(&PriceFields { price_input: text.into(), price_output: text.into(), ..PriceFields::default() })
    };
    let Ok(Some(price)) = parse_text(input) else { return };
    assert!(price.input.is_finite() && price.input >= 0.0);
    // The form shows a stored price as text, and parses it again at the next save.
    assert_eq!(parse_text(&price.input.to_string()), Ok(Some(price)));
});
