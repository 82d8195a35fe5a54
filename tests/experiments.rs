//! `qsd run`: experiments from a configuration file.

use crate::support::*;

const CONFIG: &str = r#"seeds = 3
theta = [-1, 1]
[model.loopy]
epsilon = 0.1
[[methods]]
method = "polyak"
iterations = 1e3
step = { power = 0.9 }
[[methods]]
method = "actor-critic"
transitions = 20_000
actor_step = 0.2
"#;

/// The index of the only column of `curves.csv` that is not deterministic.
const SECONDS_COLUMN: usize = 4;

/// Saves `config` as `study.toml`, and runs it. The results go in `out/study`.
fn run_config(directory: &TestDirectory, config: &str) -> CommandOutput {
    directory.write_file("study.toml", config);
    directory.run_qsd("run study.toml --out out")
}

/// Returns the lines of the curves in the file `name`, without the seconds.
fn read_deterministic_columns(directory: &TestDirectory, name: &str) -> Vec<String> {
    let remove_seconds = |line: &str| {
        let mut cells: Vec<&str> = line.split(',').collect();
        cells.remove(SECONDS_COLUMN);
        cells.join(",")
    };
    directory.read_file(name).lines().map(remove_seconds).collect()
}

#[test]
fn saved_config_reproduces_curves_with_any_thread_count() {
    let directory = TestDirectory::new();
    let model_key = format!("model.file = {:?}", get_data_path("inputs/disease.xlsx"));
    let file_config = CONFIG.replace("[model.loopy]\nepsilon = 0.1", &model_key);
    assert_ne!(file_config, CONFIG);
    for config in [CONFIG, &file_config] {
        directory.write_file("study.toml", config);
        directory.run_qsd("run study.toml --out first --threads 1").assert_success();
        directory.run_qsd("run first/study/config.toml --out second --threads 2").assert_success();
        assert_eq!(
            read_deterministic_columns(&directory, "first/study/curves.csv"),
            read_deterministic_columns(&directory, "second/study/curves.csv")
        );
    }
    assert_starts_with(
        &directory.read_file("first/study/curves.csv"),
        "method,seed,iteration,transitions,seconds,l2_error\npolyak,0,1,",
    );
    assert_contains(&directory.read_file("first/study/report.md"), "not reached");
    assert_contains(&directory.read_file("first/study/study.svg"), "Polyak");
    let image = std::fs::read(directory.get_path("first/study/study.png")).unwrap();
    assert!(image.starts_with(b"\x89PNG"));
}

#[test]
fn invalid_config_is_rejected_before_writing() {
    let directory = TestDirectory::new();
    let run_edited = |old: &str, new: &str| run_config(&directory, &CONFIG.replace(old, new));
    run_edited("seeds", "seedz").assert_rejected(&["study.toml:1", "unknown field `seedz`"]);
    run_edited("seeds = 3", "seeds = 0").assert_rejected(&["study.toml:1", "10000, got 0"]);
    run_edited("seeds = 3", "name = \"../up\"").assert_rejected(&["study.toml:1", "directory"]);
    run_edited("[-1, 1]", "[-1, 1, 0]").assert_rejected(&["study.toml:2", "3 values", "needs 2"]);
    run_edited("epsilon = 0.1", "epsilon = 0").assert_rejected(&["study.toml:3", "never absorbed"]);
    run_edited("\"polyak\"", "\"poliak\"").assert_rejected(&["study.toml:6", "`polyak`"]);
    run_edited("iterations = 1e3", "").assert_rejected(&["study.toml:6", "budget"]);
    run_edited("power = 0.9", "power = 1.5").assert_rejected(&["study.toml:8", "between 0 and 1"]);
    run_edited("\"polyak\"", "\"vanilla\"").assert_rejected(&["study.toml:8", "no such setting"]);
    run_edited("0.2", "-0.2").assert_rejected(&["study.toml:12", "positive"]);
    run_edited("actor_step = 0.2", "batch = 2000000")
        .assert_rejected(&["study.toml:12", "at most"]);
    run_edited("actor_step = 0.2", "label = \"polyak\"")
        .assert_rejected(&["study.toml:10", "label `polyak`"]);
    assert!(!directory.has_entry("out"));
}

#[test]
fn divergence_is_reported_without_nan() {
    let directory = TestDirectory::new();
    let output = run_config(&directory, &CONFIG.replace("0.2", "1e300"));
    output.assert_status(STATUS_NOT_CONVERGED);
    assert_contains(&output.stderr, "actor-critic diverged");
    assert_contains(&directory.read_file("out/study/report.md"), "diverged** in 3 of 3 runs");
    for name in ["study.svg", "curves.csv", "report.md"] {
        assert_not_contains(&directory.read_file(&format!("out/study/{name}")), "NaN");
    }
}

#[test]
fn failed_run_preserves_earlier_results() {
    let directory = TestDirectory::new();
    run_config(&directory, CONFIG).assert_success();
    let earlier_curves = directory.read_file("out/study/curves.csv");
    std::fs::remove_file(directory.get_path("out/study/report.md")).unwrap();
    directory.create_subdirectory("out/study/report.md");
    run_config(&directory, &CONFIG.replace("seeds = 3", "seeds = 1"))
        .assert_rejected(&["cannot write"]);
    assert_eq!(directory.read_file("out/study/curves.csv"), earlier_curves);
}
