//! Tests of the parser and the evaluator, against direct computation.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::evaluation::CompiledExpression;
use super::parser::MAX_NESTING_DEPTH;
use super::program::Symbol;
use crate::error::{ModelError, ModelErrorKind};

/// Returns the value of `text` with the variable `E = 3` and the parameter `rate = 2`.
fn evaluate_text(text: &str) -> Result<f64, ModelError> {
    let symbols = [Symbol::from_register("E", 0), Symbol::from_constant("rate", 2.0)];
    let expression = CompiledExpression::new(&text.into(), 1, &symbols)?;
    Ok(expression.compute_value(&mut expression.create_registers(), [3.0].into_iter()))
}

#[test]
fn operators_follow_mathematical_precedence() {
    let cases = [
        ("-2^2", -4.0),
        ("2^3^2", 512.0),
        ("2^-1 * 4", 2.0),
        ("1/2*E", 1.5),
        ("10 - E - 2", 5.0),
        ("2*E*1e-3", 0.006),
        ("1e-20 == 0", 0.0),
        ("max(1, min(2, E), 0)", 2.0),
        ("not E < 2 and E >= 3 or 0", 1.0),
        ("if(E > 3, 1/(E - 3), sqrt(abs(-4)))", 2.0),
        ("if(E < 3, ln(-E), exp(0))", 1.0),
        ("E == 0 and ln(-E) > 1", 0.0),
    ];
    for (text, expected) in cases {
        assert_eq!(evaluate_text(text), Ok(expected), "{text}");
    }
}

#[test]
fn max_propagates_nan() {
    assert!(evaluate_text("max(0, ln(-E))").unwrap().is_nan());
}

#[test]
fn unknown_name_error_suggests_nearest_name() {
    let kind = ModelErrorKind::UnknownName { name: "rtae".into(), nearest: Some("rate".into()) };
    assert_eq!(evaluate_text("2 * rtae + 1"), Err(ModelError::new(kind, Some(4..8))));
}

#[test]
fn syntax_errors_report_source_span() {
    let cases = [
        ("2 E", 2..3),
        ("(1 + 2", 6..6),
        ("0 < E < 5", 6..7),
        ("E = 0", 2..3),
        ("exp(1, 2)", 0..3),
        ("1.2.3", 0..5),
    ];
    for (text, expected_span) in cases {
        assert_eq!(evaluate_text(text).unwrap_err().span, Some(expected_span), "{text}");
    }
}

#[test]
fn parser_limits_depth_but_not_length() {
    let error = evaluate_text(&"(".repeat(1_000_000)).unwrap_err();
    assert_eq!(error.kind, ModelErrorKind::NestingTooDeep { limit: MAX_NESTING_DEPTH });
    assert_eq!(evaluate_text(&("E+".repeat(10_000) + "E")), Ok(30_003.0));
}

/// Returns a strategy for a fully parenthesised expression and its value.
fn build_expression_strategy() -> impl Strategy<Value = (String, f64)> {
    let leaves = prop_oneof![
        Just(("E".to_owned(), 3.0)),
        (0.1..9.0f64).prop_map(|value| (format!("{value:e}"), value))
    ];
    leaves.prop_recursive(6, 40, 2, |operands| {
        let choices = (operands.clone(), operands, 0..5);
        choices.prop_map(|((left_text, left), (right_text, right), operator)| match operator {
            0 => (format!("({left_text} + {right_text})"), left + right),
            1 => (format!("({left_text}-{right_text})"), left - right),
            2 => (format!("({left_text} * -{right_text})"), left * -right),
            3 => (format!("min({left_text}, {right_text})"), left.min(right)),
            _ => {
                let text = format!("if({left_text} > {right_text}, {left_text}, 1)");
                (text, if left > right { left } else { 1.0 })
            }
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn evaluation_matches_direct_computation((text, expected) in build_expression_strategy()) {
        prop_assert_eq!(evaluate_text(&text), Ok(expected));
    }

    #[test]
    fn error_spans_lie_within_text(
        text in "(E|rate|if|min|not|and|[-+*/^(),.<=!eé0-9 ]|\\PC){0,16}"
    ) {
        if let Err(error) = evaluate_text(&text) {
            prop_assert!(error.span.is_some_and(|span| text.get(span).is_some()));
        }
    }
}
