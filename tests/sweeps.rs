//! `qsd sweep`: parameter grids, shards and resumption.

use serde_json::json;

use crate::support::*;

/// A grid of 10 points for the SIS model.
const GRID_FLAGS: [&str; 4] = ["--vary", "R0=1:2:0.25", "--vary", "N=20,50"];

/// Sweeps `model` over [`GRID_FLAGS`].
fn run_grid_sweep(model: &str, output_directory: &str, flags: &[&str]) -> CommandOutput {
    run_qsd("sweep", model, &[&["--out", output_directory], &GRID_FLAGS[..], flags].concat())
}

/// Cuts the last line of one journal in `output_directory` short, as a kill or a full disk can.
fn truncate_journal(output_directory: &str) {
    let mut entries = std::fs::read_dir(format!("{output_directory}/points")).unwrap();
    let journal_path = entries.next().unwrap().unwrap().path();
    let bytes = std::fs::read(&journal_path).unwrap();
    std::fs::write(&journal_path, &bytes[..bytes.len() - 9]).unwrap();
}

#[test]
fn table_rows_match_individual_solves() {
    let directory = TestDirectory::new();
    let model = get_model_path("sis.toml");
    run_grid_sweep(&model, &directory.get_path("out"), &["--threads", "1"]).assert_success();
    let table = directory.read_file("out/sweep.csv");
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(rows.len(), 11);
    assert_eq!(rows[0], ["R0", "N", "log10_decay_rate", "mean_I", "status"]);
    assert_eq!(rows[4][..2], ["1.25", "50"]);
    let result = solve_model(&model, &["--set", "R0=1.25", "--set", "N=50"]);
    assert_close(&result["log10_decay_rate"], rows[4][2].parse().unwrap(), 1e-10);
    assert_close(&result["means"]["I"], rows[4][3].parse().unwrap(), 1e-10);
}

#[test]
fn sharded_and_resumed_sweep_gives_same_table() {
    let directory = TestDirectory::new();
    let model = get_model_path("sis.toml");
    run_grid_sweep(&model, &directory.get_path("whole"), &["--threads", "1"]).assert_success();

    let output_directory = directory.get_path("sharded");
    let run_sweep =
        |flags: &[&str]| run_grid_sweep(&model, &output_directory, flags).assert_success();
    run_sweep(&["--shard", "2/3"]);
    run_sweep(&["--shard", "0/3"]);
    truncate_journal(&output_directory);
    assert_contains(&run_sweep(&[]), "4 solved in");
    assert_contains(&run_sweep(&[]), "10 found done");
    assert_eq!(directory.read_file("sharded/sweep.csv"), directory.read_file("whole/sweep.csv"));
    assert_contains(&directory.read_file("sharded/sweep.svg"), "Mean time to absorption");
}

#[test]
fn shared_enumeration_and_memory_limit_preserve_results() {
    let directory = TestDirectory::new();
    let model = get_model_path("competition.toml");
    let settings = ["--set", "K=25", "--set", "box=60"];
    let sweep_decay_rates = |name: &str, flags: &[&str]| {
        let grid_flags = ["--vary", "c=0.2,0,0.4", "--out", &directory.get_path(name)];
        let mut result = run_json("sweep", &model, &[&settings, &grid_flags, flags].concat());
        result["log10_decay_rate"].take()
    };
    let serial_rates = sweep_decay_rates("serial", &["--threads", "1"]);
    let limited_rates = sweep_decay_rates("limited", &["--threads", "3", "--memory", "0.004"]);
    assert_eq!(serial_rates, limited_rates);
    let expected = solve_model(&model, &[&settings[..], &["--set", "c=0.4"]].concat());
    assert_close(&serial_rates[2], get_number(&expected["log10_decay_rate"]), 1e-10);
}

#[test]
fn directory_of_different_sweep_is_rejected_and_unchanged() {
    let directory = TestDirectory::new();
    let text = std::fs::read_to_string(get_model_path("sis.toml")).unwrap();
    let model = directory.write_file("model.toml", &text);
    let output_directory = directory.get_path("out");
    let run_sweep = |flags: &[&str]| run_grid_sweep(&model, &output_directory, flags);
    run_sweep(&[]).assert_success();
    let table = directory.read_file("out/sweep.csv");

    run_sweep(&["--method", "power"]).assert_rejected(&["another --method"]);
    run_qsd("sweep", &model, &["--out", &output_directory, "--vary", "N=20"])
        .assert_rejected(&["another --vary"]);
    directory.write_file("model.toml", text.replace("rate = \"I\"", "rate = \"2 * I\""));
    run_sweep(&[]).assert_rejected(&["another model"]);
    assert_eq!(directory.read_file("out/sweep.csv"), table);

    directory.write_file("model.toml", format!("# A new comment.\n{text}"));
    run_sweep(&[]).assert_success();
}

#[test]
fn unrelated_table_is_not_overwritten() {
    let directory = TestDirectory::new();
    directory.write_file("sweep.csv", "unrelated");
    run_grid_sweep(&get_model_path("sis.toml"), &directory.get_path(""), &[])
        .assert_rejected(&["`sweep.csv`"]);
    assert_eq!(directory.read_file("sweep.csv"), "unrelated");
}

#[test]
fn invalid_grid_is_rejected_before_writing() {
    let directory = TestDirectory::new();
    let run_with_grid = |grid: &str| {
        let flags = ["--vary", grid, "--out", &directory.get_path("out")];
        run_qsd("sweep", &get_model_path("sis.toml"), &flags)
    };
    run_with_grid("Ro=1,2").assert_rejected(&["did you mean `R0`"]);
    // MATLAB's order, START:STEP:STOP.
    run_with_grid("R0=1:0.1:3").assert_rejected(&["1:3:0.1"]);
    assert!(!directory.has_entry("out"));
}

#[test]
fn failed_point_is_recorded_and_sweep_continues() {
    let directory = TestDirectory::new();
    let output_directory = directory.get_path("out");
    let flags =
        ["--vary=N=5,30", "--method=fleming-viot", "--transitions=2e6", "--out", &output_directory];
    run_qsd("sweep", &get_model_path("sis.toml"), &flags).assert_status(STATUS_NOT_CONVERGED);
    let table = directory.read_file("out/sweep.csv");
    let rows: Vec<&str> = table.lines().collect();
    assert_contains(rows[0], "mean_I_error");
    assert_contains(rows[1], "failed: the start of `I` must be in its range from 0 to 5, got 10");
    assert!(rows[2].ends_with(",ok"), "{table}");
}

#[test]
fn version_1_directory_resumes() {
    let directory = TestDirectory::new();
    directory.create_subdirectory("out/points");
    for name in ["sweep.json", "points/run.jsonl"] {
        let source = get_data_path(&format!("sweep-v1/{name}"));
        std::fs::copy(source, directory.get_path(&format!("out/{name}"))).unwrap();
    }
    let flags = ["--vary", "epsilon=0.01,0.1", "--out", &directory.get_path("out")];
    let result = run_json("sweep", &get_data_path("sweep-v1/model.toml"), &flags);
    assert_eq!(result["resumed"], 1);
    assert_close(&result["log10_decay_rate"][0], -2.0, 1e-14);
}

#[test]
fn ill_conditioned_point_reports_its_error() {
    // Two metastable sets that rarely exchange mass, and whose decay rates are equal by symmetry.
    let model = r#"time = "continuous"
absorbed_when = "abs(x) == N"
parameters = { N = 20 }
variables.x = { start = 0, min = "-N", max = "N" }
transitions = [
    { change = { x = 1 }, rate = "exp(8 * x / N * (1 - 1.3 * abs(x) / N))" },
    { change = { x = -1 }, rate = "exp(-8 * x / N * (1 - 1.3 * abs(x) / N))" },
]
"#;
    let directory = TestDirectory::new();
    directory.write_file("model.toml", model);
    let result = directory.run_qsd("sweep model.toml --vary=N=10,22 --json --out out").parse_json();
    assert_eq!(result["status"], json!(["ok", "ill conditioned"]));
    // The exact mean is 0, and no state is further from it than N.
    let error = get_number(&result["means"]["x"][1]).abs() / 22.0;
    assert!(error <= get_number(&result["relative_error"][1]), "{result}");
    assert_contains(directory.read_file("out/sweep.csv").lines().next().unwrap(), "relative_error");
}

#[test]
fn point_simulated_under_memory_limit_is_solved_exactly_on_resume() {
    let directory = TestDirectory::new();
    let model = get_model_path("contact.toml");
    let output_directory = directory.get_path("out");
    let flags = ["--vary=ring=4,14", "--transitions=2e6", "--out", &output_directory];
    let simulated = run_json("sweep", &model, &[&flags[..], &["--memory=0.001"]].concat());
    assert!(simulated["standard_errors"]["infected"][1].is_number(), "{simulated}");
    let resumed = run_json("sweep", &model, &flags);
    assert_eq!(resumed["resumed"], 1);
    let expected = get_number(&solve_model(&model, &["--set=ring=14"])["log10_decay_rate"]);
    assert_close(&resumed["log10_decay_rate"][1], expected, 1e-9);
}
