//! One small job for each class of incorrect result, with its reference value or its error.

use std::process::Command;

use serde_json::Value;

use crate::support::*;

const DEFAULT_TOLERANCE: f64 = 1e-8;

/// Returns the value at `path`, in which `a/b` is nested and `a/@LABEL` is indexed by state.
fn get_value<'a>(result: &'a Value, path: &str) -> &'a Value {
    path.split('/').fold(result, |value, key| match key.strip_prefix('@') {
        Some(label) => &get_array(value)[find_state_index(result, label)],
        None if value.is_array() => &get_array(value)[key.parse::<usize>().unwrap()],
        None => value.get(key).unwrap(),
    })
}

/// Returns the relative error, or the absolute one if `expected` is zero.
fn compute_error(path: &str, actual: f64, expected: f64) -> f64 {
    if path.starts_with("log10_") {
        (actual - expected).abs() * std::f64::consts::LN_10
    } else if expected == 0.0 {
        actual.abs()
    } else {
        (actual / expected - 1.0).abs()
    }
}

/// Asserts the `expected` values and the `at_most` limits of `job`.
fn assert_result_matches(name: &str, job: &Value, result: &Value) {
    let tolerance = job["tolerance"].as_f64().unwrap_or(DEFAULT_TOLERANCE);
    for (path, expected) in job["expected"].as_object().into_iter().flatten() {
        let actual = get_value(result, path);
        let is_correct = match actual.as_f64().zip(expected.as_f64()) {
            Some((actual, expected)) => compute_error(path, actual, expected) <= tolerance,
            None => actual == expected,
        };
        assert!(is_correct, "{name}: {path} is {actual}, expected {expected}");
    }
    for (path, limit) in job["at_most"].as_object().into_iter().flatten() {
        let actual = get_number(get_value(result, path));
        assert!(actual <= get_number(limit), "{name}: {path} is {actual}, the limit is {limit}");
    }
}

#[test]
fn every_job_returns_reference_value_or_expected_error() {
    let jobs = read_json(get_data_path("faults/jobs.json"));
    for (name, job) in get_entries(&jobs) {
        let mut command = Command::new(QSD_BINARY);
        command.current_dir(get_data_path("faults"));
        let output = run_command(command.args(get_strings(&job["arguments"])).arg("--json"));
        let expected_status = job["status"].as_i64().unwrap_or(STATUS_SUCCESS.into());
        assert_eq!(i64::from(output.status), expected_status, "{name}: {}", output.stderr);
        let is_success = output.status == STATUS_SUCCESS;
        if let Some(message) = job["message"].as_str() {
            let text = if is_success { &output.stdout } else { &output.stderr };
            assert!(text.contains(message), "{name}: expected {message:?} in: {text}");
        }
        if is_success {
            assert_result_matches(name, job, &output.parse_json());
        }
    }
}
