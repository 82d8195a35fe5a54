//! `qsd mdp`: policy evaluation, planning and learning.

use serde_json::json;

use crate::support::*;

/// A process with one transient state, which is left slowly by `wait` or at once by `pay`.
const WAIT_OR_PAY: &str = "state,action,next,probability,reward
here,wait,here,3/4,-1
here,wait,gone,25%,-1
here,pay,gone,1,-5
";

/// Runs `qsd mdp` on a new file `name` with this `content`.
fn run_mdp(name: &str, content: &str, flags: &[&str]) -> CommandOutput {
    let directory = TestDirectory::new();
    run_qsd("mdp", &directory.write_file(name, content), flags)
}

#[test]
fn maintenance_policies_have_known_average_costs() {
    let model = get_repository_path("configs/maintenance.toml");
    for (policy, expected_cost) in [
        ("a", 25000.0 / 13.0),
        ("b", 5000.0 / 3.0),
        ("c", 19000.0 / 11.0),
        ("none,replace,replace,replace", 3000.0),
    ] {
        let result = run_json("mdp", &model, &["--policy", policy]);
        assert_close(&result["values"][0], expected_cost, 1e-13);
    }
}

#[test]
fn each_method_finds_optimal_maintenance_policy() {
    let model = get_repository_path("configs/maintenance.toml");
    for (method, tolerance) in [
        ("policy-iteration", 1e-13),
        ("value-iteration", 1e-10),
        ("r-learning", 0.01),
        ("td0", 0.01),
    ] {
        let result = run_json("mdp", &model, &["--method", method]);
        assert_eq!(result["policy"], json!(["none", "none", "overhaul", "replace"]));
        assert_close(&result["values"][3], 5000.0 / 3.0, tolerance);
    }
}

#[test]
fn absorbing_process_defaults_to_total_objective() {
    let directory = TestDirectory::new();
    let model = directory.write_file("process.csv", WAIT_OR_PAY);
    let result = run_json("mdp", &model, &["--plot", &directory.get_path("values.svg")]);
    assert_eq!(result["policy"], json!(["wait", null]));
    assert_eq!(result["values"], json!([-4.0, 0.0]));
    assert_eq!(result["objective"], "total");
}

#[test]
fn randomized_policy_round_trips_and_induces_chain() {
    let directory = TestDirectory::new();
    let model = directory.write_file("process.csv", WAIT_OR_PAY);
    let policy_path = directory.get_path("policy.csv");
    let chain_path = directory.get_path("chain.mtx");
    let policy = "here=wait:0.5,here=pay:1/2";
    let flags = ["--policy", policy, "--output", &policy_path, "--chain", &chain_path];
    assert_close(&run_json("mdp", &model, &flags)["values"][0], -3.0 / 0.625, 1e-14);

    let reloaded = run_json("mdp", &model, &["--policy", &policy_path]);
    assert_eq!(reloaded["policy"], json!([{ "wait": 0.5, "pay": 0.5 }, null]));
    assert_close(&solve_model(&chain_path, &[])["decay_rate"], 0.625, 1e-14);
}

#[test]
fn learners_find_optimal_discounted_value() {
    let directory = TestDirectory::new();
    let model = directory.write_file("process.csv", WAIT_OR_PAY);
    for method in ["sarsa", "q-learning"] {
        let flags = ["--method", method, "--discount", "0.5", "--transitions", "1e6"];
        let result = run_json("mdp", &model, &flags);
        assert_close(&result["values"][0], -1.6, 0.02);
        assert_eq!(result["optimal"], true);
        assert!(result["learning_curve"]["error"].is_array());
    }
}

#[test]
fn table_errors_report_source_location() {
    let run_edited = |old: &str, new: &str| run_mdp("m.csv", &WAIT_OR_PAY.replace(old, new), &[]);
    run_edited("25%", "0.2").assert_rejected(&["line 2", "`wait` in `here`", "0.95"]);
    run_edited("25%,-1", "25%,").assert_rejected(&["line 2", "only some of its rows"]);
    run_edited("-5", "much").assert_rejected(&["cell E4", "`much`"]);
    run_edited("next", "then").assert_rejected(&["headings", "`next`"]);
}

#[test]
fn toml_errors_report_source_location() {
    let text = std::fs::read_to_string(get_repository_path("configs/maintenance.toml")).unwrap();
    let run_edited = |old: &str, new: &str| run_mdp("m.toml", &text.replace(old, new), &[]);
    run_edited("7/8", "6/8").assert_rejected(&["m.toml:8", "0.875"]);
    run_edited("2 = \"overhaul\"", "2 = \"overhall\"")
        .assert_rejected(&["m.toml:20", "did you mean `overhaul`"]);
    run_mdp("m.toml", &format!("discount = 1.5\n{text}"), &[])
        .assert_rejected(&["m.toml:1", "between 0 and 1"]);
}

#[test]
fn mdp_rejects_invalid_options() {
    let run_with_flags = |flags: &[&str]| run_mdp("m.csv", WAIT_OR_PAY, flags);
    run_with_flags(&["--policy", "hear=pay"]).assert_rejected(&["did you mean `here`"]);
    run_with_flags(&["--policy", "here=pai"]).assert_rejected(&["did you mean `pay`"]);
    run_with_flags(&["--discount", "1.5"]).assert_rejected(&["--discount", "between 0 and 1"]);
    run_with_flags(&["--method", "r-learning"]).assert_rejected(&["absorbing"]);
}

#[test]
fn mdp_rejects_unbounded_total() {
    run_mdp("m.csv", &format!("{WAIT_OR_PAY}here,loop,here,1,2\n"), &[])
        .assert_rejected(&["total reward from `here` is unbounded", "by 2 a step"]);
    run_qsd("mdp", &get_repository_path("configs/maintenance.toml"), &["--objective", "total"])
        .assert_rejected(&["total cost from `0` is unbounded"]);
}
