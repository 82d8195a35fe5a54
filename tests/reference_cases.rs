//! Numerically difficult chains, against references computed in multiple precision.

use serde_json::Value;

use crate::support::*;

const CASE_COUNT: usize = 35;
/// The accuracy of the logarithms themselves, as a relative error.
const LOGARITHM_ERROR: f64 = 1e-12;

/// Returns the relative error between two values given as decimal logarithms; null is an exact
/// zero.
fn compute_relative_error(actual: &Value, expected: &Value) -> f64 {
    match (actual.as_f64(), expected.as_f64()) {
        (Some(actual), Some(expected)) => {
            ((actual - expected) * std::f64::consts::LN_10).exp_m1().abs()
        }
        (None, None) => 0.0,
        _ => f64::INFINITY,
    }
}

/// Asserts that `model` is rejected with an error that contains one of `keywords`.
fn assert_rejected_with_keyword(model: &str, keywords: &[&str]) {
    let message = run_qsd("solve", model, &[]).assert_rejected(&[]);
    let message = message.replace(model, "").to_lowercase();
    assert!(keywords.iter().any(|keyword| message.contains(keyword)), "{keywords:?}: {message}");
}

/// Asserts that the solution of `model` is within both the reference's tolerance and its own
/// bounds.
fn assert_matches_reference(model: &str, reference: &Value) {
    let flags = reference["start"].as_str().map_or(Vec::new(), |start| vec!["--start", start]);
    let result = solve_model(model, &flags);
    let actual_qsd = get_array(&result["log10_qsd"]);
    let expected_qsd = get_array(&reference["log10_qsd"]);
    assert_eq!(actual_qsd.len(), expected_qsd.len(), "{model}");
    assert_eq!(result["time"], reference["time"], "{model}");

    let expected_rate = &reference["log10_decay_rate"];
    let mut max_error = compute_relative_error(&result["log10_decay_rate"], expected_rate);
    for (actual, expected) in actual_qsd.iter().zip(expected_qsd) {
        max_error = max_error.max(compute_relative_error(actual, expected));
    }
    assert!(max_error <= get_number(&reference["tolerance"]), "{model} has error {max_error}");
    let reported_error = get_number(&result["relative_error"]);
    assert!(
        max_error <= reported_error + LOGARITHM_ERROR,
        "{model} has error {max_error}, but reports {reported_error}"
    );
    let bounds = &result["log10_decay_rate_bounds"];
    let range = get_number(&bounds[0])..=get_number(&bounds[1]);
    assert!(range.contains(&get_number(expected_rate)), "{model}: {bounds}");
}

#[test]
fn every_case_matches_reference_or_is_rejected() {
    let entries = std::fs::read_dir(get_data_path("cases")).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let model_paths: Vec<_> = paths.filter(|path| path.extension().unwrap() != "json").collect();
    assert_eq!(model_paths.len(), CASE_COUNT);
    for path in model_paths {
        let reference = read_json(path.with_extension("json"));
        let model = path.to_str().unwrap();
        if reference["keywords"].is_array() {
            assert_rejected_with_keyword(model, &get_strings(&reference["keywords"]));
        } else {
            assert_matches_reference(model, &reference);
        }
    }
}

/// Returns the text report of `qsd solve` on the case `name`.
fn generate_report(name: &str) -> String {
    run_qsd("solve", &get_data_path(&format!("cases/{name}")), &[]).assert_success()
}

#[test]
fn report_prints_values_outside_f64_range() {
    let report = generate_report("sis_deep.toml");
    for substring in ["2.470171", "e-831", "e830"] {
        assert_contains(&report, substring);
    }
}

#[test]
fn report_explains_periodicity() {
    assert_contains(
        &generate_report("period_7.mtx"),
        "period 7: the conditioned distribution rotates",
    );
}

#[test]
fn report_explains_reducibility() {
    let report = generate_report("start_default.mtx");
    assert_contains(&report, "set by the class of `1`");
    assert_contains(&report, "depends on the start");
}

#[test]
fn report_limits_digits_of_ill_conditioned_result() {
    let report = generate_report("moran_mirror_wells.mtx");
    assert_contains(&report, "ill conditioned");
    let last_probability = report.split_whitespace().last().unwrap();
    assert!(last_probability.parse::<f64>().is_ok(), "{report}");
    assert!(last_probability.trim_start_matches(['0', '.']).len() <= 6, "{report}");
}
