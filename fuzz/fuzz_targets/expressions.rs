//! Fuzzes the parser and evaluator of rate expressions.
#![no_main]

const STATE_COUNT: usize = 10;
const VALUE_COUNT: usize = 3;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(values) = qsd_models::evaluate_over_range(text, 1..=VALUE_COUNT, STATE_COUNT) {
        assert_eq!(values.len(), VALUE_COUNT);
    }
});
