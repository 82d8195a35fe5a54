//! `qsd convert`: a converted model gives the same results as the original.

use crate::outputs::SPECIAL_LABELS_CHAIN;
use crate::support::*;

/// A symmetric gambler's ruin, which is absorbed at 50 with probability `start / 50`.
const GAMBLERS_RUIN: &str = r#"time = "continuous"
absorbed_when = "x == 0 or x == 50"
variables.x = { start = 30, max = 50 }
transitions = [{ change = { x = 1 }, rate = "1" }, { change = { x = -1 }, rate = "1" }]
"#;

#[test]
fn conversion_preserves_solution() {
    let directory = TestDirectory::new();
    for model in [
        get_data_path("inputs/sis_prism.tra"),
        get_data_path("inputs/walk_symmetric.mtx"),
        get_data_path("cases/sir_demography.toml"),
        directory.write_file("labels.csv", SPECIAL_LABELS_CHAIN),
    ] {
        let expected = solve_model(&model, &[]);
        for name in ["copy.mtx", "copy.csv", "copy.tsv"] {
            let copy = directory.get_path(name);
            run_qsd("convert", &model, &["--output", &copy]).assert_success();
            let actual = solve_model(&copy, &[]);
            for key in ["time", "states", "qsd", "decay_rate"] {
                assert!(!expected[key].is_null(), "{key} of {model}");
                assert!(actual[key] == expected[key], "{key} of {model} as {name}");
            }
        }
    }
}

#[test]
fn conversion_preserves_start_and_absorbing_states() {
    let directory = TestDirectory::new();
    let mut model = directory.write_file("game.toml", GAMBLERS_RUIN);
    for name in ["game.mtx", "game.csv", "game.tsv", "again.mtx"] {
        let copy = directory.get_path(name);
        run_qsd("convert", &model, &["--output", &copy]).assert_success();
        let analysis = analyze_model(&copy, &[]);
        assert_eq!(analysis["start"], "x=30", "{name}");
        assert_close(&analysis["absorbed_in"]["x=50"], 0.6, 1e-12);
        assert_close(&analysis["absorption_time"]["mean"], 30.0 * 20.0 / 2.0, 1e-12);
        let overridden = analyze_model(&copy, &["--start", "x=5"]);
        assert_close(&overridden["absorbed_in"]["x=50"], 0.1, 1e-12);
        model = copy;
    }
}

#[test]
fn conversion_preserves_start_and_absorbing_flags() {
    let directory = TestDirectory::new();
    let table = "from,to,rate\na,b,1\nb,a,1\nb,c,3\nc,b,1\nc,dead,1\na,dead,2\n";
    let model = directory.write_file("chain.csv", table);
    for name in ["copy.mtx", "copy.csv"] {
        let copy = directory.get_path(name);
        let flags = ["--start", "b", "--absorbing", "c", "--output", &copy];
        run_qsd("convert", &model, &flags).assert_success();
        // The probability h of absorption in `c` satisfies h = 3/4 + (1/4) (1/3) h.
        assert_close(&analyze_model(&copy, &[])["absorbed_in"]["c"], 9.0 / 11.0, 1e-12);
    }
}
