//! `qsd solve --method`: the power method and the samplers on an enumerated chain.

use std::path::Path;

use serde_json::Value;

use crate::support::*;

/// Returns the QSD of `result`, from its logarithms.
fn collect_probabilities(result: &Value) -> Vec<f64> {
    let convert_logarithm = |value: &Value| value.as_f64().map_or(0.0, |log10| 10f64.powf(log10));
    get_array(&result["log10_qsd"]).iter().map(convert_logarithm).collect()
}

fn compute_l2_distance(actual: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let squares = actual.iter().zip(expected).map(|(actual, expected)| (actual - expected).powi(2));
    squares.sum::<f64>().sqrt()
}

#[test]
fn each_method_approaches_continuous_time_qsd() {
    let model = get_data_path("cases/sis_mild.mtx");
    let expected = collect_probabilities(&read_json(get_data_path("cases/sis_mild.json")));
    // Two methods have a distribution near the QSD, but over 50% error in the decay rate.
    for (method, max_distance, expected_status) in [
        ("power", 1e-10, STATUS_SUCCESS),
        ("iterative", 1e-10, STATUS_SUCCESS),
        ("vanilla", 0.002, STATUS_SUCCESS),
        ("projection", 0.04, STATUS_NOT_CONVERGED),
        ("polyak", 0.01, STATUS_NOT_CONVERGED),
    ] {
        let output = run_qsd("solve", &model, &["--json", "--method", method]);
        output.assert_status(expected_status);
        let result = output.parse_json();
        assert_eq!(result["method"], method);
        let distance = compute_l2_distance(&collect_probabilities(&result), &expected);
        assert!(distance < max_distance, "{method}: {distance}");
    }
}

#[test]
fn samplers_report_work_and_depend_on_seed_but_not_thread_count() {
    let directory = TestDirectory::new();
    let model = directory.write_file("loopy.toml", "[loopy]\nepsilon = 0.3");
    for method in ["vanilla", "projection", "polyak", "actor-critic"] {
        let solve_with_flag = |flag: &str| {
            solve_model(&model, &["--method", method, "--transitions", "256000", flag])
        };
        let result = solve_with_flag("--threads=1");
        assert_close(&result["qsd"][0], 1.0 / 3.0, 0.05);
        assert_eq!(result["qsd"], solve_with_flag("--threads=2")["qsd"]);
        assert_ne!(result["qsd"], solve_with_flag("--seed=2")["qsd"]);
        assert_eq!(result["transitions"], 256_000);
        assert_eq!(result["simulated_time"], 256_000.0);
        assert!(result["relative_error"].is_null());
        assert!(result["standard_errors"]["decay_rate"].is_number());
    }
}

#[test]
fn insufficient_budget_is_not_converged() {
    for (case, method, budget) in [
        ("two_wells.mtx", "power", "1e8"),
        ("sis_deep.toml", "power", "1e8"),
        ("two_wells.mtx", "natural-actor", "1e8"),
        ("two_wells.mtx", "fleming-viot", "1e7"),
        ("queue_rho125.toml", "vanilla", "8"),
    ] {
        let model = get_data_path(&format!("cases/{case}"));
        run_qsd("solve", &model, &["--method", method, "--transitions", budget, "--json"])
            .assert_not_converged("\"converged\":false");
    }
}

#[test]
fn natural_actor_solves_difficult_chains_with_default_settings() {
    const MAX_LOG10_ERROR: f64 = 4e-11;
    let collect_logarithms = |result: &Value| -> Vec<f64> {
        let values = get_array(&result["log10_qsd"]).iter().chain([&result["log10_decay_rate"]]);
        values.map(get_number).collect()
    };
    for case in [
        "queue_rho125.toml",
        "queue_varying.toml",
        "sis_deep.toml",
        "heavy_killing.mtx",
        "sis_mild.mtx",
        "period_7.mtx",
    ] {
        let model = get_data_path(&format!("cases/{case}"));
        let expected = collect_logarithms(&read_json(Path::new(&model).with_extension("json")));
        let actual = collect_logarithms(&solve_model(&model, &["--method", "natural-actor"]));
        assert_eq!(actual.len(), expected.len(), "{case}");
        for (actual, expected) in actual.into_iter().zip(expected) {
            assert!((actual - expected).abs() < MAX_LOG10_ERROR, "{case}: {actual}, {expected}");
        }
    }
}
