//! Models that are defined in TOML.

use crate::support::*;

/// Returns a model of one variable `n`, which has the TOML keys `variable` and the parameter
/// `growth`.
pub fn format_birth_death_model(variable: &str, birth_rate: &str, death_rate: &str) -> String {
    format!(
        r#"time = "continuous"
absorbed_when = "n == 0"
parameters.growth = 0.5
variables.n = {{ {variable} }}
[[transitions]]
name = "birth"
change = {{ n = 1 }}
rate = "{birth_rate}"
[[transitions]]
change = {{ n = -1 }}
rate = "{death_rate}"
"#
    )
}

/// Returns a model with `birth_rate`, a linear death rate and no `max`.
fn format_unbounded_model(birth_rate: &str) -> String {
    format_birth_death_model("start = 3", birth_rate, "n")
}

/// Runs `qsd solve` on a new file `model.toml` with this `text`.
fn run_solve(text: &str, flags: &[&str]) -> CommandOutput {
    let directory = TestDirectory::new();
    run_qsd("solve", &directory.write_file("model.toml", text), flags)
}

#[test]
fn every_shipped_model_converges() {
    let entries = std::fs::read_dir(get_repository_path("configs/models")).unwrap();
    let paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let mut flags = vec!["--summary"];
        if path.ends_with("sir.toml") {
            flags.extend(["--set", "N=200"]);
        }
        let result = solve_model(path.to_str().unwrap(), &flags);
        assert_eq!(result["converged"], true, "{path:?}");
        assert!(result.get("qsd").is_none(), "{path:?}");
    }
}

#[test]
fn remaining_probability_is_self_loop_in_discrete_time() {
    let format_model = |variable: &str, death_probability: &str| {
        format_birth_death_model(variable, "0.5", death_probability)
            .replace("continuous", "discrete")
            .replace("rate", "probability")
    };
    let directory = TestDirectory::new();
    let model = directory.write_file("steps.toml", format_model("start = 1, max = 1", "1e-30"));
    assert_close(&solve_model(&model, &[])["mean_time_to_absorption"], 1e30, 1e-14);
    run_solve(&format_model("start = 1, max = 2", "0.6"), &[])
        .assert_rejected(&["sum to 1.1", "n=1"]);
}

#[test]
fn contact_process_on_triangle_matches_lumped_chain() {
    let directory = TestDirectory::new();
    let edges = "# a triangle\nTarget,Source\na,b\n,\nb,c\nc,a\na,a\nb,a\n";
    directory.write_file("triangle.txt", edges);
    let model =
        directory.write_file("graph.toml", "[contact]\nedges = \"triangle.txt\"\ninfection = 2");
    let actual = solve_model(&model, &[]);
    assert_eq!(actual["state_count"], 7);
    // On a complete graph, the number of infected nodes is itself a Markov chain.
    let lumped_model = format_birth_death_model("start = 1, max = 3", "2 * n * (3 - n)", "n");
    let expected = solve_model(&directory.write_file("lumped.toml", lumped_model), &[]);
    assert_close(&actual["decay_rate"], get_number(&expected["decay_rate"]), 1e-10);
    assert_close(&actual["means"]["infected"], get_number(&expected["means"]["n"]), 1e-10);
}

#[test]
fn edge_list_errors_report_line_number() {
    let directory = TestDirectory::new();
    let model = directory.write_file("model.toml", "[contact]\nedges = 'graph.txt'\ninfection = 1");
    let run_with_edges = |edges: &str| {
        directory.write_file("graph.txt", edges);
        run_qsd("solve", &model, &[])
    };
    run_with_edges("a b\nb\n").assert_rejected(&["graph.txt", "line 2"]);
    run_with_edges("1 2\n\n3\n").assert_rejected(&["graph.txt", "line 3", "found 1"]);
    run_with_edges("# a\n1 2\n2 3 0.5\n").assert_rejected(&["graph.txt", "line 3", "weights"]);
}

#[test]
fn syntax_errors_report_source_location() {
    run_solve(&format_unbounded_model("grwoth * n"), &[]).assert_rejected(&[
        "model.toml:8:9",
        "did you mean `growth`",
        "^^^^^^",
    ]);
    run_solve(&format_unbounded_model(&"(".repeat(5000)), &[])
        .assert_rejected(&["nested more than 100"]);
    run_solve(&format_unbounded_model("0").replace("rate = \"0", "raet = \"0"), &[])
        .assert_rejected(&["model.toml:8", "unknown field `raet`"]);
}

#[test]
fn invalid_rates_report_transition_and_state() {
    let run_with_birth_rate = |rate: &str| run_solve(&format_unbounded_model(rate), &[]);
    run_with_birth_rate("2 - n").assert_rejected(&["`birth`", "-1", "n=3"]);
    run_with_birth_rate("1 / (n - 4)^2").assert_rejected(&["`birth`", "inf", "n=4"]);
    run_with_birth_rate("n^2").assert_rejected(&["`n`", "explodes", "`max`"]);
}

#[test]
fn invalid_overrides_are_rejected() {
    let model = format_unbounded_model("0");
    run_solve(&model, &["--set", "grow=1"]).assert_rejected(&["no parameter `grow`", "`growth`"]);
    run_solve(&model, &["--set", "growth=abc"])
        .assert_rejected(&["--set growth: unknown name `abc`"]);
    run_solve(&model, &["--start", "n=0"]).assert_rejected(&["already absorbed"]);
}

#[test]
fn unsolvable_builtin_models_are_rejected() {
    run_solve("[contact]\nring = 40\ninfection = 1", &["--method", "direct"])
        .assert_rejected(&["limit is 26"]);
    run_solve("[loopy]\nepsilon = 0", &[]).assert_rejected(&["never absorbed"]);
}
