//! Tests of `FlemingViot`: interval coverage against the exact solver, and stop reasons.

use std::fmt::Debug;
use std::sync::Mutex;

use qsd_core::{Chain, ChainProcess, Process, RunCallbacks, Stop, Time};
use qsd_models::{Contact, Definition, Population, Transition, Variable};
use qsd_sa::{DecayRate, Estimate, FlemingViot, FlemingViotOptions, Measurement};

fn build_options(seed: u64) -> FlemingViotOptions {
    FlemingViotOptions { transitions: 2_000_000, seed, ..FlemingViotOptions::default() }
}

fn run_particles<P: Process<Error: Debug>>(process: &P, seed: u64) -> Estimate {
    FlemingViot::new(process, build_options(seed)).unwrap().run().unwrap().unwrap()
}

fn build_sis_model(population_size: i32, reproduction_number: f64) -> Population {
    let definition = Definition::new(Time::Continuous, "I == 0")
        .with_parameter("N", population_size)
        .with_parameter("R0", reproduction_number)
        .with_variable(Variable::new("I", 10).with_max("N"))
        .with_transition(Transition::new("infection", [("I", 1)], "R0 * I * (N - I) / N"))
        .with_transition(Transition::new("recovery", [("I", -1)], "I"));
    Population::new(&definition).unwrap()
}

fn is_in_interval(measurement: Measurement, expected: f64) -> bool {
    (measurement.value - expected).abs() <= 1.96 * measurement.standard_error
}

/// Asserts that the 95% intervals of the mean, the variance and the decay rate each contain the
/// exact value for 90 of 100 seeds. `get_value` maps a state of `chain` to the first variable.
fn assert_interval_coverage<P: Process<Error: Debug>>(
    process: &P,
    chain: &Chain,
    get_value: impl Fn(usize) -> f64,
) {
    let solution = qsd_exact::solve(chain, &Default::default()).unwrap().solution;
    let qsd = solution.to_probabilities();
    let values = ndarray::Array1::from_shape_fn(chain.states(), get_value);
    let mean = qsd.dot(&values);
    let variance = qsd.dot(&(values - mean).pow2());
    let decay_rate = solution.decay_rate.to_f64();

    let mut mean_coverage = 0;
    let mut variance_coverage = 0;
    let mut decay_rate_coverage = 0;
    for seed in 0..100 {
        let estimate = run_particles(process, seed);
        assert!(estimate.is_mixed);
        let [lower, upper] = estimate.decay_rate.interval();
        mean_coverage += u32::from(is_in_interval(estimate.variables[0].mean, mean));
        variance_coverage += u32::from(is_in_interval(estimate.variables[0].variance, variance));
        decay_rate_coverage += u32::from((lower..=upper).contains(&decay_rate));
    }
    assert!(mean_coverage >= 90, "{mean_coverage}");
    assert!(variance_coverage >= 90, "{variance_coverage}");
    assert!(decay_rate_coverage >= 90, "{decay_rate_coverage}");
}

#[test]
fn intervals_cover_exact_values_of_critical_epidemic() {
    let model = build_sis_model(60, 1.0);
    let chain = model.list(&[60], 100).unwrap().chain;
    assert_interval_coverage(&model, &chain, |state| state as f64 + 1.0);
}

#[test]
fn intervals_cover_exact_values_on_irregular_graph() {
    let edges =
        (1..8).map(|leaf| (0, leaf)).chain([(1, 2), (2, 3), (2, 4), (7, 8), (8, 8), (3, 2)]);
    let contact = Contact::new(10, edges, 0.9, 1.0).unwrap();
    let (chain, _) = contact.enumerate_states().unwrap();
    assert_interval_coverage(&contact, &chain, |state| f64::from((state + 1).count_ones()));
}

#[test]
fn intervals_cover_exact_values_of_periodic_chain() {
    let chain = qsd_models::queue(&[0.8; 9]).unwrap();
    let process = ChainProcess::new(&chain, Some(0)).unwrap();
    assert_interval_coverage(&process, &chain, |state| state as f64);
}

#[test]
fn decay_rate_is_upper_bound_without_absorptions() {
    let estimate = run_particles(&build_sis_model(300, 3.0), 1);
    assert!(matches!(estimate.decay_rate, DecayRate::UpperBound(1e-6..1e-2)), "{estimate:?}");
}

#[test]
fn mixed_run_reports_progress_and_exhausts_budget() {
    let model = build_sis_model(60, 1.0);
    let last_progress = Mutex::new(0.0);
    let report_progress = |progress| *last_progress.lock().unwrap() = progress;
    let callbacks = RunCallbacks { report_progress: &report_progress, ..RunCallbacks::default() };
    let particles = FlemingViot::new(&model, build_options(1)).unwrap();
    let run = particles.run_with_callbacks(callbacks).unwrap().unwrap();
    let last_progress = last_progress.into_inner().unwrap();
    assert_eq!(run.stop, Stop::BudgetExhausted);
    assert!((1_000_000..3_000_000).contains(&run.transition_count), "{}", run.transition_count);
    assert!((0.8..=1.0).contains(&last_progress), "{last_progress}");
}

#[test]
fn interrupted_run_returns_first_estimate() {
    let model = build_sis_model(60, 1.0);
    let particles = FlemingViot::new(&model, build_options(1)).unwrap();
    let callbacks = RunCallbacks { is_cancelled: &|| true, ..RunCallbacks::default() };
    let run = particles.run_with_callbacks(callbacks).unwrap().unwrap();
    assert_eq!(run.stop, Stop::Interrupted);
    assert!(run.transition_count < 2000, "{}", run.transition_count);
}

#[test]
fn unmixed_run_is_not_converged() {
    let model = build_sis_model(100_000, 1.5);
    let options = FlemingViotOptions { max_transitions: Some(10_000), ..build_options(1) };
    let particles = FlemingViot::new(&model, options).unwrap();
    let run = particles.run_with_callbacks(RunCallbacks::default()).unwrap().unwrap();
    assert_eq!(run.stop, Stop::NotConverged);
}

#[test]
fn find_differing_variable_ignores_sampling_noise() {
    // The means are about 200 and 150, and the standard deviations 10 and 12.
    let estimate = run_particles(&build_sis_model(300, 3.0), 1);
    let other_seed = run_particles(&build_sis_model(300, 3.0), 2);
    let other_model = run_particles(&build_sis_model(300, 2.0), 1);
    assert_eq!(estimate.find_differing_variable(&other_seed), None);
    assert_eq!(estimate.find_differing_variable(&other_model), Some(0));
}
