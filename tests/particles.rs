//! The Fleming–Viot method, and models that are simulated without state enumeration.

use std::ops::Range;

use serde_json::Value;

use crate::support::*;

/// Asserts that the mean of `variable` is within 4 standard errors of `expected`, and that the
/// standard error is below 2%.
#[track_caller]
fn assert_mean_is_consistent(result: &Value, variable: &str, expected: f64) {
    let mean = get_number(&result["means"][variable]);
    let standard_error = get_number(&result["standard_errors"][variable]);
    let context = format!("expected {expected}, got {mean} ± {standard_error}");
    assert!((mean - expected).abs() < 4.0 * standard_error, "{context}");
    assert!(standard_error < 0.02 * expected, "{context}");
}

/// Returns the edge list of the complete graph on `nodes`.
fn format_clique(nodes: Range<usize>) -> String {
    let mut edges = String::new();
    for source in nodes.clone() {
        for target in nodes.start..source {
            edges += &format!("{source} {target}\n");
        }
    }
    edges
}

#[test]
fn small_model_keeps_labels_with_any_thread_count() {
    for (model_name, setting, variable) in
        [("contact.toml", "ring=7", "infected"), ("sis.toml", "N=30", "I")]
    {
        let model = get_model_path(model_name);
        let simulate_with_threads = |thread_count: &str| {
            let flags = [
                "--method=fleming-viot",
                "--transitions=4e6",
                "--set",
                setting,
                "--threads",
                thread_count,
            ];
            let mut result = solve_model(&model, &flags);
            result["seconds"] = Value::Null;
            result
        };
        let actual = simulate_with_threads("1");
        assert_eq!(actual, simulate_with_threads("2"));

        let expected = solve_model(&model, &["--set", setting]);
        assert_eq!(get_strings(&actual["states"]), get_strings(&expected["states"]));
        assert_mean_is_consistent(&actual, variable, get_number(&expected["means"][variable]));
        assert_close(&actual["qsd"][0], get_number(&expected["qsd"][0]), 0.15);
        assert_close(&actual["decay_rate"], get_number(&expected["decay_rate"]), 0.1);
    }
}

#[test]
fn auto_method_simulates_model_too_large_to_enumerate() {
    // A complete graph, with a self-loop at each node and one repeated edge.
    let mut edges = String::new();
    for source in 0..60 {
        for target in 0..=source {
            edges += &format!("n{source} n{target}\n");
        }
    }
    edges += "n0 n1\n";
    let directory = TestDirectory::new();
    directory.write_file("graph.txt", edges);
    let model =
        directory.write_file("model.toml", "[contact]\nedges = 'graph.txt'\ninfection = 0.05");
    let table_path = directory.get_path("qsd.csv");
    let plot_path = directory.get_path("qsd.svg");
    let actual =
        solve_model(&model, &["--transitions=4e6", "--output", &table_path, "--plot", &plot_path]);
    assert_eq!(actual["method"], "fleming-viot");
    assert!(actual["qsd"].is_null());
    assert!(actual["decay_rate"].is_null());
    let notes = actual["notes"].to_string();
    assert_contains(&notes, "too large to enumerate");
    assert_contains(&notes, "61 loop(s) or repeated");
    assert_starts_with(&directory.read_file("qsd.csv"), "variable,value,probability\ninfected,");

    // On a complete graph, the number of infected nodes is the logistic epidemic.
    let expected = solve_model(&get_model_path("sis.toml"), &["--set", "N=60", "--set", "R0=3"]);
    assert_mean_is_consistent(&actual, "infected", get_number(&expected["means"]["I"]));
    let upper_bound = get_number(&actual["log10_decay_rate_bounds"][1]);
    assert!(upper_bound > get_number(&expected["log10_decay_rate"]));

    run_qsd("solve", &model, &["--method", "direct"])
        .assert_rejected(&["60 sites", "fleming-viot"]);
}

#[cfg(unix)]
#[test]
fn interrupt_returns_current_estimate() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let model = get_model_path("contact.toml");
    for flag in ["--method=fleming-viot", "--method=vanilla", "--family=autoregressive"] {
        let mut child = Command::new(QSD_BINARY)
            .args(["solve", &model, "--json", "-v", "--transitions", "1e15", flag])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // This line is logged once the signal handler is installed.
        let mut log_lines = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(log_lines.any(|line| line.unwrap().contains("Ctrl-C")));
        let script = format!("kill -INT {}", child.id());
        run_command(Command::new("sh").args(["-c", &script])).assert_success();

        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(STATUS_NOT_CONVERGED), "{flag}");
        let result: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(result["converged"], false, "{flag}");
        assert_contains(&result["notes"].to_string(), "interrupted");
        assert!(result["means"]["infected"].is_number(), "{flag}");
    }
}

#[test]
fn simulation_missing_slowest_class_is_not_converged() {
    // The start state leads to the longest-lived state with probability 1e-12.
    let table = "from,to,rate\nstart,slow,1e-12\nstart,fast,1\nslow,dead,0.01\nfast,dead,0.5\n";
    let directory = TestDirectory::new();
    let model = directory.write_file("rare.csv", table);
    for (method, message) in
        [("fleming-viot", "lost the class of `slow`"), ("vanilla", "distance from the QSD")]
    {
        run_qsd("solve", &model, &["--start=start", "--transitions=1e6", "--method", method])
            .assert_not_converged(message);
    }
}

#[test]
fn disconnected_graph_has_qsd_of_longest_lived_component() {
    let directory = TestDirectory::new();
    directory.write_file("edges.txt", format_clique(0..30) + &format_clique(30..66) + "70 71\n");
    let model =
        directory.write_file("graph.toml", "[contact]\nedges = \"edges.txt\"\ninfection = 0.1");
    let actual = solve_model(&model, &["--transitions=2e7"]);
    // On a clique, the number of infected nodes is the logistic epidemic.
    let expected = solve_model(&get_model_path("sis.toml"), &["--set=N=36", "--set=R0=3.6"]);
    assert_close(&actual["means"]["infected"], get_number(&expected["means"]["I"]), 2e-3);
}

#[test]
fn particles_in_shorter_lived_metastable_set_are_not_converged() {
    // The stable points are x = V and x = 4 V; `y` makes the model too large to enumerate.
    let model = r#"time = "continuous"
absorbed_when = "x == 0"
parameters = { V = 600 }
variables.x = { start = "V", max = "6 * V" }
variables.y = { start = 5, max = 10000 }
transitions = [
    { change = { x = 1 }, rate = "x * (8 + 7 * x^2 / V^2)" },
    { change = { x = -1 }, rate = "x * (14 * x / V + x^3 / V^3)" },
    { change = { y = 1 }, rate = "50" },
    { change = { y = -1 }, rate = "10 * y" },
]
"#;
    let directory = TestDirectory::new();
    let path = directory.write_file("model.toml", model);
    run_qsd("solve", &path, &["--method=fleming-viot", "--transitions=4e7"])
        .assert_not_converged("several metastable sets");
}
