//! Sensitivities to parameters, against closed forms and finite differences.

use serde_json::Value;

use crate::support::*;

/// Returns the sensitivities to each parameter of the TOML text `model`.
fn compute_sensitivities(model: &str) -> Value {
    let directory = TestDirectory::new();
    let path = directory.write_file("model.toml", model);
    analyze_model(&path, &["--sensitivity"])["sensitivity"]["parameters"].clone()
}

/// Returns a model with one transient state, whose decay rate is `rate`.
fn format_single_state_model(parameters: &str, rate: &str) -> String {
    format!(
        "time = \"continuous\"\nabsorbed_when = \"x == 0\"\nparameters = {{ {parameters} }}\n\
         variables.x = {{ start = 1, max = 1 }}\n\
         transitions = [{{ change = {{ x = -1 }}, rate = \"{rate}\" }}]\n"
    )
}

#[test]
fn derivatives_are_exact_near_singularity_and_at_zero() {
    let cases = [
        ("p = 0.9999999", "1 - p", -1.0),
        ("p = 0", "1 + 3 * p", 3.0),
        ("p = 1e-12", "sqrt(p)", 5e5),
        ("p = 300", "exp(p / 2)", 150f64.exp() / 2.0),
        ("p = 2, q = \"p^3\"", "q / p", 4.0),
    ];
    for (parameters, rate, expected) in cases {
        let sensitivity = &compute_sensitivities(&format_single_state_model(parameters, rate))["p"];
        assert_close(&sensitivity["sensitivity"], expected, 1e-12);
        assert_eq!(sensitivity["method"], "derivative", "{rate}");
    }
}

#[test]
fn threshold_parameter_uses_finite_difference() {
    // A symmetric walk that is absorbed at 0 and at `limit`.
    let model = r#"time = "continuous"
absorbed_when = "x == 0 or x >= limit"
parameters = { limit = 40, speed = 2 }
variables.x = { start = 10, max = 100 }
transitions = [{ change = { x = 1 }, rate = "speed" }, { change = { x = -1 }, rate = "speed" }]
"#;
    let compute_rate = |limit: f64| 4.0 * (1.0 - (std::f64::consts::PI / limit).cos());
    let sensitivities = compute_sensitivities(model);
    assert_eq!(sensitivities["limit"]["method"], "finite_difference");
    let expected = (compute_rate(41.0) - compute_rate(39.0)) / 2.0;
    assert_close(&sensitivities["limit"]["sensitivity"], expected, 2e-3);
    assert_close(&sensitivities["speed"]["elasticity"], 1.0, 1e-10);
}

#[test]
fn elasticities_match_finite_differences() {
    let directory = TestDirectory::new();
    let queue = directory.write_file("queue.toml", "queue = { states = 200, rho = 1.25 }");
    for (model, parameter, value) in [
        (get_model_path("sis.toml"), "R0", 1.5),
        (get_model_path("contact.toml"), "infection", 1.65),
        (queue, "rho", 1.25),
    ] {
        let compute_log10_rate = |factor: f64| {
            let setting = format!("{parameter}={}", value * factor);
            let result = solve_model(&model, &["--set", &setting, "--tolerance", "1e-13"]);
            get_number(&result["log10_decay_rate"])
        };
        let difference = compute_log10_rate(1.00001) - compute_log10_rate(0.99999);
        let expected = difference / 2e-5 * std::f64::consts::LN_10;
        let analysis = analyze_model(&model, &["--sensitivity", "--summary", "--quantiles"]);
        assert_close(
            &analysis["sensitivity"]["parameters"][parameter]["elasticity"],
            expected,
            1e-7,
        );
    }
}

#[test]
fn elasticity_is_accurate_for_decay_rate_below_f64_range() {
    let model = get_model_path("sis.toml");
    let compute_log10_rate = |r0: f64| {
        let result =
            solve_model(&model, &["--summary", "--set=N=20000", &format!("--set=R0={r0}")]);
        get_number(&result["log10_decay_rate"])
    };
    assert!(compute_log10_rate(4.0) < -5000.0);
    let difference = compute_log10_rate(4.0004) - compute_log10_rate(3.9996);
    let expected = difference / (4.0004f64 / 3.9996).log10();
    let analysis =
        analyze_model(&model, &["--summary", "--sensitivity", "--set=N=20000", "--set=R0=4"]);
    assert_close(&analysis["sensitivity"]["parameters"]["R0"]["elasticity"], expected, 1e-7);
}
