//! Helpers that parse text and build options.

use qsd_io::{Entries, Format, LabelledChain, ReadError, ReadOptions, parse};

pub fn parse_text(text: &str, options: &ReadOptions) -> Result<LabelledChain, ReadError> {
    parse(text.as_bytes(), Format::Text, options)
}

pub fn parse_with_defaults(text: &str) -> Result<LabelledChain, ReadError> {
    parse_text(text, &ReadOptions::default())
}

/// Asserts that `text` is rejected with a message that contains `expected` and no flag.
pub fn assert_rejected(text: &str, options: &ReadOptions, expected: &str) {
    let message = parse_text(text, options).unwrap_err().to_string();
    assert!(message.contains(expected) && !message.contains("--"), "{text}: {message}");
}

pub fn build_entries_options(entries: Entries) -> ReadOptions {
    ReadOptions { entries: Some(entries), ..ReadOptions::default() }
}

pub fn build_pairs(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect()
}
