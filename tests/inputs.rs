//! Input files in the formats and layouts that other programs write.

use serde_json::Value;

use crate::support::*;

/// The relative tolerance of the reference values in `inputs/expected.json`.
const REFERENCE_TOLERANCE: f64 = 1e-9;

/// Asserts that `result` has the decay rate and the labelled QSD of `reference`.
fn assert_solution_matches(name: &str, result: &Value, reference: &Value) {
    assert_close(&result["decay_rate"], get_number(&reference["decay_rate"]), REFERENCE_TOLERANCE);
    let expected_qsd = get_entries(&reference["qsd"]);
    let labels = get_strings(&result["states"]);
    assert_eq!(labels.len(), expected_qsd.len(), "{name}");
    for (state, label) in labels.into_iter().enumerate() {
        assert_close(&result["qsd"][state], get_number(&expected_qsd[label]), REFERENCE_TOLERANCE);
    }
}

#[test]
fn every_input_file_matches_reference_or_is_rejected() {
    let references = read_json(get_data_path("inputs/expected.json"));
    for (name, case) in get_entries(&references) {
        let path = get_data_path(&format!("inputs/{name}"));
        if case.get("refused_without_args").is_some() {
            let required_flag = get_strings(&case["args"])[0];
            run_qsd("solve", &path, &[]).assert_rejected(&[required_flag]);
        }
        let variants = case.get("variants").map_or(&[][..], get_array);
        for reference in std::iter::once(case).chain(variants) {
            let flags = get_strings(&reference["args"]);
            if reference["qsd"].is_object() {
                let result = solve_model(&path, &flags);
                assert_eq!(result["time"], case["time"], "{name}");
                assert_solution_matches(name, &result, reference);
            } else {
                run_qsd("solve", &path, &[]).assert_rejected(&[]);
            }
        }
    }
}

#[test]
fn errors_identify_states_sheets_and_files() {
    let run_solve = |name: &str, flags: &[&str]| {
        run_qsd("solve", &get_data_path(&format!("inputs/{name}")), flags)
    };
    run_solve("closed_cycle_and_absorbing.csv", &[])
        .assert_rejected(&["`ping`, `pong`", "closed class"]);
    run_solve("rows_exceed_one.csv", &[]).assert_rejected(&[
        "row c sums to 1.66667",
        "row d sums to 1.83333",
        "--repair",
    ]);
    run_solve("disease.xlsx", &["--start", "Mold"]).assert_rejected(&["did you mean `Mild`"]);
    run_solve("disease.xlsx", &["--start", "Dead"]).assert_rejected(&["`Dead`, is absorbing"]);
    run_solve("disease.xlsx", &["--sheet", "Other"]).assert_rejected(&["no sheet `Other`"]);
    run_solve("missing.csv", &[]).assert_rejected(&["missing.csv"]);
}

#[test]
fn absorbing_flag_adds_absorbing_states() {
    let path = get_data_path("inputs/closed_cycle_and_absorbing.csv");
    let result = solve_model(&path, &["--absorbing", "ping"]);
    // `idle` and `busy` alternate, and survive each cycle with probability 0.99 · 0.8.
    assert_close(&result["decay_rate"], 1.0 - 0.792f64.sqrt(), 1e-10);
}
