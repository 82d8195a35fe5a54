//! `qsd analyze`: classes, absorption, hitting times and costs.

use serde_json::{Value, json};

use crate::support::*;

/// The relative tolerance of the reference values in `inputs/expected.json`.
const REFERENCE_TOLERANCE: f64 = 1e-9;

const WEATHER_CHAIN: &str =
    "from,to,probability\nsun,sun,0.9\nsun,rain,0.1\nrain,sun,0.5\nrain,rain,0.5\n";

/// Asserts that the per-state array `key` has the `expected` value, or `"inf"`, for each label.
#[track_caller]
fn assert_state_values(analysis: &Value, key: &str, expected: &Value) {
    for (label, expected) in get_entries(expected) {
        let actual = &get_array(&analysis[key])[find_state_index(analysis, label)];
        if expected == "inf" {
            assert!(actual.is_null(), "{key} of {label} is {actual}");
        } else {
            assert_close(actual, get_number(expected), REFERENCE_TOLERANCE);
        }
    }
}

/// Asserts the `expected` probability for each start state and absorbing state.
fn assert_absorption_probabilities(analysis: &Value, expected: &Value) {
    for (start, row) in get_entries(expected) {
        let start_index = find_state_index(analysis, start);
        for (absorbing_state, probability) in get_entries(row) {
            let actual = &analysis["absorption_probability"][absorbing_state][start_index];
            assert_close(actual, get_number(probability), REFERENCE_TOLERANCE);
        }
    }
}

/// Asserts that the closed classes, or the transient ones, are `expected` in any order.
fn assert_classes(analysis: &Value, is_closed: bool, expected: &Value) {
    let classes = get_array(&analysis["classes"]).iter();
    let mut actual: Vec<&Value> = classes
        .filter(|class| class["closed"] == is_closed)
        .map(|class| &class["states"])
        .collect();
    let mut expected: Vec<&Value> = get_array(expected).iter().collect();
    actual.sort_by_key(|states| states.to_string());
    expected.sort_by_key(|states| states.to_string());
    assert_eq!(actual, expected);
}

/// Asserts the `expected` median absorption time from each start state of the model at `path`.
fn assert_median_times(path: &str, expected: &Value) {
    for (start, median) in get_entries(expected) {
        let analysis = analyze_model(path, &["--start", start]);
        let actual = &analysis["absorption_time"]["quantiles"]["0.5"];
        assert_close(actual, get_number(median), REFERENCE_TOLERANCE);
    }
}

/// Asserts that first passage in one jump has the probabilities of the `expected` jump chain.
fn assert_jump_chain(path: &str, expected: &Value) {
    for (source, row) in get_entries(expected) {
        for (target, probability) in get_entries(row) {
            let analysis = analyze_model(path, &["--start", source, "--target", target]);
            assert_eq!(&analysis["first_passage"][0], probability, "{source} to {target}");
        }
    }
}

#[test]
fn analyses_of_input_files_match_references() {
    let references = read_json(get_data_path("inputs/expected.json"));
    let mut checked_count = 0;
    for (name, case) in get_entries(&references) {
        let quantities = case["analysis"].as_object().filter(|quantities| !quantities.is_empty());
        let Some(quantities) = quantities else { continue };
        let path = get_data_path(&format!("inputs/{name}"));
        let analysis = analyze_model(&path, &get_strings(&case["args"]));
        for (key, expected) in quantities {
            match key.as_str() {
                "mean_absorption_time" => assert_state_values(&analysis, key, expected),
                "mean_time_to_a_closed_class" => {
                    assert_state_values(&analysis, "mean_time_to_closed_class", expected);
                }
                "absorption_probability" => assert_absorption_probabilities(&analysis, expected),
                "closed_classes" => assert_classes(&analysis, true, expected),
                "transient_classes" => assert_classes(&analysis, false, expected),
                "median_absorption_time" => assert_median_times(&path, expected),
                "jump_chain" => assert_jump_chain(&path, expected),
                _ => panic!("{name} has the unchecked key `{key}`"),
            }
            checked_count += 1;
        }
    }
    assert!(checked_count > 0);
}

#[test]
fn irreducible_chain_has_stationary_distribution_costs_and_recurrence_times() {
    let directory = TestDirectory::new();
    let model = directory.write_file("weather.csv", WEATHER_CHAIN);
    let cost_path = directory.write_file("costs.csv", "State;Cost\nrain;1,5\n");
    let table_path = directory.get_path("all.csv");
    let plot_path = directory.get_path("plot.svg");
    let query_flags = ["--start", "sun", "--target", "rain", "--at", "2"];
    let file_flags = ["--cost-file", &cost_path, "--output", &table_path, "--plot", &plot_path];
    let analysis = analyze_model(&model, &[query_flags, file_flags].concat());
    assert_eq!(analysis["classes"][0]["closed"], true);
    assert_eq!(analysis["mean_absorption_time"], json!([null, null]));
    assert_close(&analysis["classes"][0]["stationary"][1], 1.0 / 6.0, 1e-12);
    assert_close(&analysis["mean_hitting_time"][0], 10.0, 1e-12);
    assert_close(&analysis["mean_recurrence_time"][0], 6.0, 1e-12);
    assert_close(&analysis["first_passage"][2], 0.081, 1e-12);
    assert_close(&analysis["distribution"][1], 0.14, 1e-12);
    assert_close(&analysis["average_cost"][0], 0.25, 1e-12);
    assert_contains(&directory.read_file("all.csv"), "\nsun,1,true,inf,inf,");
    assert_contains(&directory.read_file("plot.svg"), "rain");

    let report = run_qsd("analyze", &model, &["--cost", "rain=6"]).assert_success();
    assert_contains(&report, "Long-run average cost    1\n");
}

#[test]
fn analyze_rejects_invalid_targets_times_and_costs() {
    let directory = TestDirectory::new();
    let model = directory.write_file("weather.csv", WEATHER_CHAIN);
    run_qsd("analyze", &model, &["--target", "rian"]).assert_rejected(&["did you mean `rain`"]);
    run_qsd("analyze", &model, &["--at", "1.5"]).assert_rejected(&["--at", "whole"]);
    let run_with_costs = |table: &str| {
        run_qsd("analyze", &model, &["--cost-file", &directory.write_file("costs.csv", table)])
    };
    run_with_costs("state,cost\nsnow,1").assert_rejected(&["line 2", "`snow`"]);
    run_with_costs("state,cost\n").assert_rejected(&["costs.csv", "no cost"]);
}

#[test]
fn population_model_keeps_distinct_absorbing_states() {
    let model = r#"time = "discrete"
absorbed_when = "x == 0 or x == 4"
variables.x = { start = 1, max = 4 }
transitions = [{ change = { x = 1 }, probability = 0.5 }, { change = { x = -1 }, probability = 0.5 }]
"#;
    let directory = TestDirectory::new();
    let analysis =
        analyze_model(&directory.write_file("walk.toml", model), &["--cost-formula", "x"]);
    assert_eq!(analysis["states"], json!(["x=1", "x=2", "x=3", "x=0", "x=4"]));
    assert_close(&analysis["absorbed_in"]["x=4"], 0.25, 1e-14);
    assert_close(&analysis["absorption_time"]["mean"], 3.0, 1e-14);
    assert_close(&analysis["cost"]["total"], 5.0, 1e-14);
}

#[test]
fn loose_tolerance_preserves_quantiles() {
    let model = get_model_path("contact.toml");
    let flags = ["--set=ring=14", "--set=infection=6", "--summary"];
    let expected = analyze_model(&model, &flags);
    let actual = analyze_model(&model, &[&flags[..], &["--tolerance=1e-6"]].concat());
    for probability in ["0.05", "0.5", "0.95"] {
        let expected = get_number(&expected["absorption_time"]["quantiles"][probability]);
        assert_close(&actual["absorption_time"]["quantiles"][probability], expected, 1e-6);
    }
}
