//! Result files, plots and shell completions.

use crate::support::*;

/// A chain whose labels are a spreadsheet formula, and markup with mathematics.
pub const SPECIAL_LABELS_CHAIN: &str =
    ",=1+1,<b>&$x$</b>,Dead\n=1+1,0.5,0.3,0.2\n<b>&$x$</b>,0.1,0.8,0.1\nDead,0,0,1\n";

const THREE_VARIABLE_MODEL: &str = r#"time = "continuous"
absorbed_when = "a + b + c == 0"
variables = { a = { start = 4 }, b = { start = 0 }, c = { start = 0 } }
transitions = [
    { change = { a = -1, b = 1 }, rate = "a" },
    { change = { b = -1, c = 1 }, rate = "b" },
    { change = { c = -1 }, rate = "c" },
]
"#;

#[test]
fn labels_are_escaped_in_csv_and_svg() {
    let directory = TestDirectory::new();
    directory.write_file("labels.csv", SPECIAL_LABELS_CHAIN);
    directory.run_qsd("solve labels.csv --output qsd.csv --plot qsd.svg").assert_success();
    assert_starts_with(&directory.read_file("qsd.csv"), "state,qsd,log10_qsd\n'=1+1,0.208712152");
    assert_contains(&directory.read_file("qsd.svg"), "&lt;b&gt;&amp;$x$&lt;/b&gt;");
}

#[test]
fn each_model_kind_has_its_own_plot() {
    let directory = TestDirectory::new();
    let plot_path = directory.get_path("qsd.svg");
    let json_path = directory.get_path("qsd.json");
    for (model, expected_text) in [
        (get_model_path("disease.csv"), "Terminal"),
        (get_data_path("cases/sis_deep.toml"), "10⁻⁸⁰⁰"),
        (get_data_path("cases/sir_demography.toml"), "Probability of each state"),
        (get_data_path("cases/one_state.mtx"), "probability"),
        (directory.write_file("three.toml", THREE_VARIABLE_MODEL), "Distribution of c"),
    ] {
        run_qsd("solve", &model, &["--plot", &plot_path, "--output", &json_path]).assert_success();
        let svg = directory.read_file("qsd.svg");
        assert!(svg.contains(expected_text), "expected {expected_text:?} in the plot of {model}");
        assert!(!svg.contains("NaN"), "{model}");
        assert!(read_json(&json_path)["qsd"].is_array(), "{model}");
    }
}

#[test]
fn failed_command_preserves_existing_files() {
    let directory = TestDirectory::new();
    let model = directory.write_file("labels.csv", SPECIAL_LABELS_CHAIN);
    let earlier_path = directory.write_file("qsd.csv", "earlier");
    let run_solve = |flags: &[&str]| run_qsd("solve", &model, flags);
    run_solve(&["--output", &model]).assert_rejected(&["an input of this command"]);
    run_solve(&["--output", &directory.get_path("qsd.xls")]).assert_rejected(&[".csv or .json"]);
    run_solve(&["--plot", &directory.get_path("missing/qsd.png")])
        .assert_rejected(&["cannot write"]);
    run_solve(&["--output", &earlier_path, "--start", "Dead"]).assert_rejected(&["`Dead`"]);
    assert_eq!(directory.read_file("labels.csv"), SPECIAL_LABELS_CHAIN);
    assert_eq!(directory.read_file("qsd.csv"), "earlier");
}

#[test]
fn shell_completions_include_commands_and_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = run_qsd("completions", shell, &[]).assert_success();
        assert!(script.contains("analyze"), "{shell}");
        assert!(script.contains("shard"), "{shell}");
    }
}
