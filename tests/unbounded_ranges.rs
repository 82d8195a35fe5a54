//! Variables without a `max`, whose ranges are grown, and those that a `max` truncates.

use crate::models::format_birth_death_model;
use crate::support::*;

#[test]
fn linear_birth_death_has_geometric_yaglom_limit() {
    let directory = TestDirectory::new();
    let text = format_birth_death_model("start = 3", "growth * n", "n");
    let model = directory.write_file("linear.toml", text);
    for (setting, growth) in [("growth=0.5", 0.5), ("growth=19/20", 0.95)] {
        let result = solve_model(&model, &["--set", setting]);
        assert_close(&result["decay_rate"], 1.0 - growth, 1e-10);
        assert_close(&result["means"]["n"], 1.0 / (1.0 - growth), 1e-10);
        assert_close(&result["variances"]["n"], growth / (1.0 - growth).powi(2), 1e-9);
        assert_close(&result["marginals"]["n"]["probabilities"][1], growth * (1.0 - growth), 1e-10);
    }
}

#[test]
fn range_includes_distant_metastable_set() {
    let directory = TestDirectory::new();
    // The birth rate rises sharply where `n` passes `threshold`.
    let write_model = |variable: &str, threshold: u32| {
        let birth_rate = format!("2*n + {threshold}/10*n * n^4 / (n^4 + {threshold}^4)");
        let text = format_birth_death_model(variable, &birth_rate, "n * (1 + n/20)");
        directory.write_file("model.toml", text)
    };
    let near = solve_model(&write_model("start = 10", 400), &[]);
    assert_close(&near["decay_rate"], 9.444243760e-17, 1e-9);
    assert_close(&near["means"]["n"], 761.4816011, 1e-9);

    let bounded = solve_model(&write_model("start = 10, max = 200000", 30_000), &["--summary"]);
    let unbounded = solve_model(&write_model("start = 10", 30_000), &["--summary"]);
    assert_close(&unbounded["means"]["n"], get_number(&bounded["means"]["n"]), 1e-9);
    assert!(get_number(&unbounded["means"]["n"]) > 50_000.0);
}

#[test]
fn slowly_converging_range_reports_its_truncation_error() {
    let directory = TestDirectory::new();
    let model =
        directory.write_file("walk.toml", format_birth_death_model("start = 3", "0.8", "1"));
    let result = solve_model(&model, &["--summary"]);
    let expected = (1.0 - 0.8f64.sqrt()).powi(2);
    assert_close(&result["decay_rate"], expected, get_number(&result["relative_error"]).min(1e-6));
    assert!(get_number(&result["log10_decay_rate_bounds"][0]) <= expected.log10());
}

#[test]
fn analysis_range_includes_first_outbreak() {
    let directory = TestDirectory::new();
    let unbounded_model = get_model_path("sir.toml");
    let unbounded_text = std::fs::read_to_string(&unbounded_model).unwrap();
    let bounded_text = unbounded_text.replace("{ start = \"", "{ max = 260, start = \"");
    assert_ne!(bounded_text, unbounded_text);
    let flags = "--set N=120 --set R0=12 --set mu=0.01 --start S=119,I=1 --at 1 --summary \
                 --cost-formula I^2";
    let flags: Vec<&str> = flags.split(' ').collect();
    let expected = analyze_model(&directory.write_file("bounded.toml", bounded_text), &flags);
    let actual = analyze_model(&unbounded_model, &flags);
    for pointer in ["/absorption_time/mean", "/absorption_time/quantiles/0.95", "/cost/total"] {
        let expected = get_number(expected.pointer(pointer).unwrap());
        assert_close(actual.pointer(pointer).unwrap(), expected, 1e-8);
    }
}

#[test]
fn analysis_range_includes_distant_target_and_stationary_distribution() {
    let directory = TestDirectory::new();
    let write_model = |absorbed_when: &str| {
        let text = format!(
            "time = 'continuous'\nabsorbed_when = '{absorbed_when}'\nvariables.n = {{ start = 0 }}\n\
             transitions = [{{ change.n = 1, rate = 3 }}, {{ change.n = -1, rate = 'n' }}]"
        );
        directory.write_file("model.toml", text)
    };
    let analysis = analyze_model(&write_model("0"), &["--target", "n=90"]);
    // The stationary distribution is Poisson with mean 3. The mean time from a level to the next is
    // the cumulative probability divided by the upward flux.
    let compute_probability = |level: i32| {
        (1..=level).fold((-3f64).exp(), |probability, count| probability * 3.0 / f64::from(count))
    };
    let compute_passage_time = |level: i32| {
        (0..=level).map(compute_probability).sum::<f64>() / (3.0 * compute_probability(level))
    };
    assert_close(&analysis["classes"][0]["stationary"][7], compute_probability(7), 1e-11);
    assert_close(&analysis["hitting_time"]["mean"], (0..90).map(compute_passage_time).sum(), 1e-10);
    run_qsd("analyze", &write_model("n == 1e6"), &[]).assert_rejected(&["`n`", "`max`"]);
}

#[test]
fn analysis_range_includes_paths_to_rare_target() {
    let template = r#"time = "continuous"
absorbed_when = "x <= 0"
variables = { x = { X_RANGE }, y = { start = 0, max = 12 } }
transitions = [
    { change.x = 3, rate = "2.7 * x / (10 + x)" },
    { change.x = -1, rate = "x" },
    { change = { x = -2, y = 1 }, rate = "x / 50" },
    { change.y = -1, rate = "y" },
]
"#;
    let directory = TestDirectory::new();
    let compute_hitting_probability = |x_range: &str| {
        let model = directory.write_file("model.toml", template.replace("X_RANGE", x_range));
        let mut analysis =
            analyze_model(&model, &["--target", "x=12,y=9", "--summary", "--quantiles"]);
        analysis["hitting_time"]["probability"].take()
    };
    let expected = get_number(&compute_hitting_probability("start = 10, max = 300"));
    assert_close(&compute_hitting_probability("start = 10"), expected, 1e-9);
}

#[test]
fn solve_reports_truncating_max() {
    let directory = TestDirectory::new();
    let collect_notes = |variable: &str| {
        let text = format_birth_death_model(variable, "growth * n", "n");
        solve_model(&directory.write_file("model.toml", text), &[])["notes"].to_string()
    };
    assert_contains(&collect_notes("start = 1, max = 8"), "The max of `n` truncates the model");
    assert_not_contains(&collect_notes("start = 1, max = 80"), "truncates");
}

#[test]
fn analyze_and_sweep_report_truncating_max() {
    let model = get_model_path("competition.toml");
    let collect_notes = |setting: &str| {
        analyze_model(&model, &["--set=K=10", "--set", setting])["notes"].to_string()
    };
    assert_contains(&collect_notes("box=12"), "The max of `x` truncates");
    assert_not_contains(&collect_notes("box=70"), "truncates");

    let directory = TestDirectory::new();
    let flags = ["--set=K=10", "--vary=box=70,12,14", "--out", &directory.get_path("study")];
    let notes = run_json("sweep", &model, &flags)["notes"].to_string();
    assert_contains(&notes, "at 2 point(s), the first being box=12");
}
