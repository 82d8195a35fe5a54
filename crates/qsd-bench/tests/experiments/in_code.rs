//! Experiments that are built in code, with the user's own estimator.

use std::sync::Mutex;

use ndarray::{Array1, array};
use qsd::Document;
use qsd_bench::{BenchmarkMethod, Case, Experiment, ExperimentError, MethodName, Outcome};
use qsd_core::{Chain, DivergenceError, Estimator, SetupError, Time, Work};

use crate::paper::load_experiment;

/// Returns the chain with `K = [[0.6, 0.2], [0.2, 0.6]]`, whose QSD is uniform.
fn build_symmetric_case() -> Case {
    let chain = Chain::from_moves(Time::Discrete, [(0, 1, 0.2), (1, 0, 0.2)], vec![0.2, 0.2]);
    Case::from_chain(chain.unwrap()).unwrap()
}

fn build_experiment(method: BenchmarkMethod) -> Experiment {
    let case = build_symmetric_case().with_theta(vec![3f64.ln()]).unwrap();
    let experiment = Experiment::from_name("study").unwrap().with_seed_count(2).unwrap();
    experiment.with_case(case.with_method(method).unwrap()).unwrap()
}

/// An estimator that applies `update` to its estimate once in each iteration.
struct IteratedMap {
    estimate: Array1<f64>,
    update: fn(&Array1<f64>) -> Array1<f64>,
    max_iterations: u64,
    work: Work,
}

impl Estimator for IteratedMap {
    fn advance(&mut self, limit: Work) -> Result<(), DivergenceError> {
        while !self.work.has_reached(limit) && self.work.iterations < self.max_iterations {
            self.estimate = (self.update)(&self.estimate);
            self.work.iterations += 1;
            self.work.transitions += 4;
        }
        Ok(())
    }

    fn get_work(&self) -> Work {
        self.work
    }

    fn get_simulated_time(&self) -> f64 {
        0.0
    }

    fn estimate(&self) -> Array1<f64> {
        self.estimate.clone()
    }
}

/// Returns an [`IteratedMap`] with the label `own` and a budget of 20 iterations.
fn build_own_method(
    update: fn(&Array1<f64>) -> Array1<f64>,
    max_iterations: u64,
) -> BenchmarkMethod {
    let method = BenchmarkMethod::from_estimator("own", move |setup| {
        let estimate = setup.compute_initial_distribution()?;
        Ok(IteratedMap { estimate, update, max_iterations, work: Work::default() })
    });
    method.with_budget(Work::iterations(20))
}

/// Returns one normalized power iteration on the symmetric chain, which halves the error.
fn apply_power_iteration(estimate: &Array1<f64>) -> Array1<f64> {
    estimate.dot(&array![[0.75, 0.25], [0.25, 0.75]])
}

/// Returns the work and the error of every measurement.
fn collect_measurements(outcome: &Outcome) -> Vec<(Work, f64)> {
    let runs = outcome.cases[0].races.iter().flat_map(|method| &method.runs);
    let measurements = runs.flat_map(|run| &run.measurements);
    measurements.map(|measurement| (measurement.work, measurement.error)).collect()
}

#[test]
fn own_estimator_errors_match_closed_form() {
    let experiment = build_experiment(build_own_method(apply_power_iteration, u64::MAX));
    let max_progress = Mutex::new(0f64);
    let record_progress = |fraction: f64| {
        let mut max_progress = max_progress.lock().unwrap();
        *max_progress = max_progress.max(fraction);
    };
    let outcome = experiment.run(&record_progress).unwrap();
    let method = &outcome.cases[0].races[0];
    // The initial distribution is (3/4, 1/4).
    let compute_error = |iterations: i32| 2f64.sqrt() / 4.0 * 0.5f64.powi(iterations);
    for iterations in [1, 10, 20] {
        let actual = method.median_error_at(iterations as u64).unwrap();
        assert!((actual / compute_error(iterations) - 1.0).abs() < 1e-8, "{iterations}: {actual}");
    }
    let cost = method.compute_median_cost(1e-2, |measurement| measurement.work.transitions as f64);
    assert_eq!(cost, Some(4.0 * 6.0));
    assert!((max_progress.into_inner().unwrap() - 1.0).abs() < 1e-4);
}

#[test]
fn saved_files_show_own_and_builtin_methods() {
    let vanilla = BenchmarkMethod::from_builtin(MethodName::Vanilla);
    let experiment = build_experiment(build_own_method(apply_power_iteration, u64::MAX))
        .with_method(vanilla.with_budget(Work::iterations(100)))
        .unwrap();
    let output_directory = tempfile::tempdir().unwrap();
    let (_, directory) = experiment.run_and_save(output_directory.path(), &|_| {}).unwrap();
    let read_file = |name: &str| std::fs::read_to_string(directory.join(name)).unwrap();
    for (name, own_text, builtin_text) in [
        ("curves.csv", "\nown,1,20,80,", "\nvanilla,1,100,"),
        ("report.md", "| own | 3.5e-4 |", "| vanilla |"),
        ("study.svg", "(b) own", "(a) Vanilla"),
    ] {
        let text = read_file(name);
        assert!(text.contains(own_text) && text.contains(builtin_text), "{name}: {text}");
    }
    assert!(directory.join("study.png").is_file());
    assert_eq!(std::fs::read_dir(&directory).unwrap().count(), 4);
}

#[test]
fn toml_and_code_give_identical_measurements() {
    let config = r#"
        seeds = 3
        seed = 7
        points_per_decade = 4
        theta = [-1, 1]
        model.loopy.epsilon = 0.1
        methods = [{ method = "polyak", iterations = 100 }, { method = "actor-critic", transitions = 640 }]
    "#;
    let from_toml = Experiment::new(&Document::new("study.toml", config)).unwrap();

    let polyak = BenchmarkMethod::from_builtin(MethodName::Polyak);
    let actor_critic = BenchmarkMethod::from_builtin(MethodName::ActorCritic);
    let build_in_code = || -> Result<Experiment, Box<dyn std::error::Error>> {
        let case = Case::from_chain(from_toml.get_cases()[0].get_chain().clone())?
            .with_theta(vec![-1.0, 1.0])?
            .with_method(polyak.with_budget(Work::iterations(100)))?
            .with_method(actor_critic.with_budget(Work::transitions(640)))?;
        let experiment = Experiment::from_name("study")?.with_seed(7).with_seed_count(3)?;
        Ok(experiment.with_points_per_decade(4)?.with_case(case)?)
    };
    let from_code = build_in_code().unwrap();

    let expected = collect_measurements(&from_toml.run(&|_| {}).unwrap());
    assert!(expected.len() > 30);
    assert_eq!(collect_measurements(&from_code.run(&|_| {}).unwrap()), expected);
}

#[test]
fn with_method_extends_every_loaded_case() {
    let method = build_own_method(Clone::clone, u64::MAX);
    let experiment = load_experiment("fig3").with_method(method).unwrap();
    let get_last_label = |case: &Case| case.get_methods().last().unwrap().label.clone();
    let labels: Vec<String> = experiment.get_cases().iter().map(get_last_label).collect();
    assert_eq!(labels, ["own", "own"]);
}

#[test]
fn run_ends_when_estimator_stops_advancing() {
    let experiment = build_experiment(build_own_method(apply_power_iteration, 3));
    let outcome = experiment.run(&|_| {}).unwrap();
    assert_eq!(outcome.cases[0].races[0].runs[0].measurements.len(), 3);
    assert!(outcome.get_failed_labels().is_empty());
}

#[test]
fn non_finite_estimate_is_reported_as_divergence() {
    let experiment = build_experiment(build_own_method(|estimate| estimate * 1e100, u64::MAX));
    let outcome = experiment.run(&|_| {}).unwrap();
    // The squared error overflows in the second iteration.
    assert_eq!(outcome.cases[0].races[0].runs[0].divergence_iteration, Some(2));
    assert_eq!(outcome.get_failed_labels(), ["own"]);
    assert!(!outcome.build_figure().draw().svg().contains("NaN"));
}

#[test]
#[should_panic(expected = "the estimate of the method `own` must have 2 values, got 1")]
fn run_panics_on_estimate_of_wrong_length() {
    let experiment = build_experiment(build_own_method(|_| array![0.5], u64::MAX));
    experiment.run(&|_| {}).unwrap();
}

#[test]
fn run_returns_setup_error_of_own_estimator() {
    let error = qsd_core::validate_distribution(array![1.0].view(), 2).unwrap_err();
    let expected = error.to_string();
    let create_estimator =
        move |_: qsd_bench::RunSetup| Err::<IteratedMap, SetupError>(error.clone());
    let method = BenchmarkMethod::from_estimator("own", create_estimator);
    let experiment = build_experiment(method.with_budget(Work::iterations(1)));
    assert_eq!(experiment.run(&|_| {}).unwrap_err().to_string(), expected);
}

#[test]
fn experiment_without_cases_saves_empty_curves() {
    let experiment = Experiment::from_name("empty").unwrap();
    let output_directory = tempfile::tempdir().unwrap();
    let (_, directory) = experiment.run_and_save(output_directory.path(), &|_| {}).unwrap();
    assert_eq!(std::fs::read_to_string(directory.join("curves.csv")).unwrap().lines().count(), 1);
}

#[test]
fn experiment_rejects_invalid_settings() {
    let create_experiment = || Experiment::from_name("study").unwrap();
    assert_eq!(
        Experiment::from_name("../up").unwrap_err(),
        ExperimentError::InvalidName { name: "../up".to_owned() }
    );
    assert_eq!(
        create_experiment().with_seed_count(0).unwrap_err(),
        ExperimentError::InvalidSeedCount { seed_count: 0 }
    );
    assert_eq!(
        create_experiment().with_points_per_decade(101).unwrap_err(),
        ExperimentError::InvalidPointsPerDecade { points_per_decade: 101 }
    );
    assert_eq!(
        create_experiment().with_thresholds([0.1, -1.0]).unwrap_err(),
        ExperimentError::InvalidThreshold { threshold: -1.0 }
    );
    let one_case = create_experiment().with_case(build_symmetric_case()).unwrap();
    assert_eq!(
        one_case.with_case(build_symmetric_case()).unwrap_err(),
        ExperimentError::DuplicateCaseName { name: String::new() }
    );
}

#[test]
fn case_rejects_invalid_chain_or_theta() {
    let never_absorbed =
        Chain::from_moves(Time::Discrete, [(0, 1, 0.5), (1, 0, 0.5)], vec![0.0; 2]);
    assert!(Case::from_chain(never_absorbed.unwrap()).is_err());
    assert_eq!(
        build_symmetric_case().with_theta(vec![0.0, 0.0]).unwrap_err(),
        ExperimentError::ThetaLengthMismatch { actual: 2, expected: 1 }
    );
    assert_eq!(
        build_symmetric_case().with_theta(vec![f64::INFINITY]).unwrap_err(),
        ExperimentError::InvalidTheta { index: 0, value: f64::INFINITY }
    );
}

#[test]
fn case_rejects_invalid_budget_or_duplicate_label() {
    let get_error = |method| build_symmetric_case().with_method(method).unwrap_err();
    let vanilla = BenchmarkMethod::from_builtin(MethodName::Vanilla);
    let power = BenchmarkMethod::from_builtin(MethodName::Power);
    assert!(matches!(get_error(vanilla.clone()), ExperimentError::MissingBudget { .. }));
    assert!(matches!(
        get_error(vanilla.with_budget(Work::default())),
        ExperimentError::EmptyBudget { .. }
    ));
    assert!(matches!(
        get_error(power.clone().with_budget(Work::iterations(5))),
        ExperimentError::UnsupportedIterationLimit { .. }
    ));
    let case = build_symmetric_case().with_method(power.clone()).unwrap();
    assert!(case.clone().with_method(power.clone().with_label("other")).is_ok());
    assert_eq!(
        case.with_method(power).unwrap_err(),
        ExperimentError::DuplicateLabel { label: "power".to_owned() }
    );
}
