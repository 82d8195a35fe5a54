//! The autoregressive family, and `qsd law`, which queries the distributions that it saves.

use crate::support::*;

const TRAINING_FLAGS: [&str; 4] = ["--family", "autoregressive", "--transitions", "5e5"];
const SAMPLE_COUNT: usize = 50_000;

/// Trains on the shipped model `model_name` with `setting`, and checks the probability of `state`
/// and of `absorbed_label`, before and after saving.
fn assert_training_round_trips(
    model_name: &str,
    setting: &str,
    state: usize,
    absorbed_label: &str,
) {
    let directory = TestDirectory::new();
    let model = get_model_path(model_name);
    let saved_path = directory.get_path("distribution.json");
    let exact = solve_model(&model, &["--set", setting]);
    let flags = [TRAINING_FLAGS, ["--set", setting, "--save", &saved_path]].concat();
    let trained = solve_model(&model, &flags);
    let label = exact["states"][state].as_str().unwrap();
    let exact_probability = get_number(&exact["qsd"][state]);
    assert_eq!(trained["states"], exact["states"]);
    assert_close(&trained["qsd"][state], exact_probability, 0.03);
    assert_close(&trained["decay_rate"], get_number(&exact["decay_rate"]), 0.1);

    let samples_flag = format!("--samples={SAMPLE_COUNT}");
    let flags = ["--probability", label, "--probability", absorbed_label, &samples_flag];
    let query = run_json("law", &saved_path, &flags);
    assert_close(&query["probability"][0], get_number(&trained["qsd"][state]), 1e-5);
    assert_eq!(query["probability"][1], 0.0);
    let samples = get_strings(&query["samples"]);
    let count_samples = |label: &str| samples.iter().filter(|&&sample| sample == label).count();
    let frequency = count_samples(label) as f64 / SAMPLE_COUNT as f64;
    assert_close(&frequency.into(), exact_probability, 0.1);
    assert_eq!(count_samples(absorbed_label), 0);
}

#[test]
fn trained_contact_distribution_matches_qsd_after_reload() {
    assert_training_round_trips("contact.toml", "ring=6", 62, "000000");
}

#[test]
fn trained_population_distribution_matches_qsd_after_reload() {
    assert_training_round_trips("sis.toml", "N=40", 12, "I=0");
}

#[test]
fn version_1_files_load_and_corrupted_files_are_rejected() {
    let directory = TestDirectory::new();
    // The probabilities are from the exact QSDs of the models that the files were trained on.
    for (name, label, expected) in
        [("ring-v1.json", "111", 0.298438), ("sis-v1.json", "I=2", 0.187823)]
    {
        let path = get_data_path(&format!("laws/{name}"));
        let query = run_json("law", &path, &["--probability", label]);
        assert_close(&query["probability"][0], expected, 0.01);
        run_qsd("law", &path, &["--probability", "x"]).assert_rejected(&["`x` is not a state"]);
        for (key, value, message) in
            [("version", 2, "version 2"), ("total", 7, "total"), ("weights", 1, "sequence")]
        {
            let mut corrupted = read_json(&path);
            corrupted[key] = value.into();
            let corrupted_path = directory.write_file("corrupted.json", corrupted.to_string());
            run_qsd("law", &corrupted_path, &[]).assert_rejected(&["corrupted.json", message]);
        }
    }
}

#[test]
fn autoregressive_family_rejects_unsupported_models_and_methods() {
    let run_training = |model_name: &str, flags: &[&str]| {
        run_qsd("solve", &get_model_path(model_name), &[&TRAINING_FLAGS[..], flags].concat())
    };
    run_training("disease.csv", &[]).assert_rejected(&["--family table"]);
    run_training("sir.toml", &[]).assert_rejected(&["`S` has no `max`"]);
    run_training("contact.toml", &["--set", "ring=257"]).assert_rejected(&["limit is 256"]);
    run_training("contact.toml", &["--method", "vanilla"]).assert_rejected(&["natural-actor"]);
}

#[test]
fn undertrained_network_is_not_converged() {
    let flags = ["--family", "autoregressive", "--transitions", "1000"];
    run_qsd("solve", &get_model_path("sis.toml"), &flags).assert_not_converged("cannot be trusted");
}
