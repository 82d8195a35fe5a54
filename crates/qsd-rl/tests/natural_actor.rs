//! Tests of the natural actor on a table and on other families, against the exact solver.

use std::sync::atomic::{AtomicU64, Ordering};

use ndarray::Array1;
use qsd_core::{
    BitString, Chain, ChainProcess, Estimator, RunCallbacks, StepSchedule, Stop, Work, stream,
};
use qsd_models::{Contact, queue};
use qsd_rl::{
    AutoregressiveNetwork, Family, NaturalActor, PolicyGradient, PolicyGradientOptions, Softmax,
};

fn compute_exact_qsd(chain: &Chain) -> Array1<f64> {
    qsd_exact::solve(chain, &Default::default()).unwrap().solution.to_probabilities()
}

/// Creates a natural actor from the uniform distribution, with a constant `step_size`.
fn create_actor(chain: &Chain, step_size: f64) -> NaturalActor {
    let theta = Array1::zeros(chain.states() - 1);
    let schedule = StepSchedule::from_constant(step_size).unwrap();
    NaturalActor::new(chain, theta.view(), schedule, stream(1, 0)).unwrap()
}

/// Creates a run of `update_count` updates that trains a uniform table on a six-state `process`.
fn create_table_training<'a>(
    process: &'a ChainProcess<'a>,
    update_count: u64,
) -> PolicyGradient<'a, Softmax, ChainProcess<'a>> {
    let table = Softmax::new(Array1::zeros(5).view()).unwrap();
    let options =
        PolicyGradientOptions { update_count, ..PolicyGradientOptions::from_bit_count(3) };
    let Ok(training) = PolicyGradient::new(table, process, options);
    training
}

/// Trains a network on `contact` for 1000 updates, and returns it with the stop reason.
fn train_network(contact: &Contact, max_step_size: f64) -> (AutoregressiveNetwork, Stop) {
    let distances = contact.compute_distances();
    let network = AutoregressiveNetwork::from_graph_distances(&distances, &mut stream(1, 0));
    let options = PolicyGradientOptions {
        update_count: 1000,
        max_step_size,
        ..PolicyGradientOptions::from_bit_count(distances.len())
    };
    let Ok(mut training) = PolicyGradient::new(network.unwrap(), contact, options);
    let stop = training.train_family(RunCallbacks::default());
    (training.into_family(), stop)
}

#[test]
fn table_converges_independently_of_work_partition() {
    let chain = queue(&[1.5; 39]).unwrap();
    let expected = compute_exact_qsd(&chain);
    for step_size in [1.0, 0.5] {
        let mut single_call_actor = create_actor(&chain, step_size);
        single_call_actor.advance(Work::iterations(300_000)).unwrap();
        let mut resumed_actor = create_actor(&chain, step_size);
        for limit in [7, 1234, 300_000] {
            resumed_actor.advance(Work::iterations(limit)).unwrap();
        }
        assert_eq!(single_call_actor.estimate(), resumed_actor.estimate());
        let ratios = single_call_actor.estimate() / &expected;
        assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 1e-11));
    }
}

#[test]
fn softmax_of_theta_equals_estimate() {
    let mut actor = create_actor(&queue(&[1.5; 9]).unwrap(), 1.0);
    actor.advance(Work::iterations(1005)).unwrap();
    let table = Softmax::new(actor.get_theta().view()).unwrap();
    let ratios = Array1::from(table.get_probabilities().to_vec()) / actor.estimate();
    assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 1e-13));
}

#[test]
fn large_step_size_diverges_and_retains_valid_distribution() {
    let mut actor = create_actor(&queue(&[1.5; 39]).unwrap(), 3.0);
    assert!(actor.advance(Work::iterations(1_000_000)).is_err());
    assert!((actor.estimate().sum() - 1.0).abs() < 1e-12);
}

#[test]
fn policy_gradient_trains_table() {
    let chain = queue(&[1.25; 5]).unwrap();
    let process = ChainProcess::new(&chain, None).unwrap();
    let mut training = create_table_training(&process, 1500);
    training.advance(Work::UNLIMITED).unwrap();
    assert!(training.is_finished());
    let ratios = Array1::from(training.into_family().get_probabilities().to_vec())
        / compute_exact_qsd(&chain);
    assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 0.02));
}

#[test]
fn policy_gradient_resumes_after_limit_and_cancellation() {
    let chain = queue(&[1.25; 5]).unwrap();
    let process = ChainProcess::new(&chain, None).unwrap();
    let mut uninterrupted = create_table_training(&process, 45);
    uninterrupted.advance(Work::UNLIMITED).unwrap();

    let mut training = create_table_training(&process, 45);
    training.advance(Work::transitions(513)).unwrap();
    assert_eq!(training.get_work(), Work { iterations: 2, transitions: 1024 });
    let cancelling = RunCallbacks { is_cancelled: &|| true, ..RunCallbacks::default() };
    assert_eq!(training.train_family(cancelling), Stop::Interrupted);
    assert!(!training.is_finished());

    let report_count = AtomicU64::new(0);
    let report_progress = |_| {
        report_count.fetch_add(1, Ordering::Relaxed);
    };
    let counting = RunCallbacks { report_progress: &report_progress, ..RunCallbacks::default() };
    assert_eq!(training.train_family(counting), Stop::BudgetExhausted);
    assert_eq!(report_count.into_inner(), 3);
    assert_eq!(training.get_family().get_theta(), uninterrupted.get_family().get_theta());
}

#[test]
fn policy_gradient_trains_network() {
    let contact = Contact::from_lattice(&[9], 1.65, 1.0).unwrap();
    let (network, stop) = train_network(&contact, 0.015);
    assert_eq!(stop, Stop::BudgetExhausted);
    let compute_log_probability = |code: u64| {
        network.evaluate_log_probability(&mut network.create_cache(), &BitString::from(code))
    };
    let log_surviving_probability = (1.0 - compute_log_probability(0).exp()).ln();
    let exact_qsd = compute_exact_qsd(&contact.enumerate_states().unwrap().0);
    let kl_divergence: f64 = (exact_qsd.iter().zip(1..))
        .map(|(expected, code)| {
            expected * (expected.ln() - compute_log_probability(code) + log_surviving_probability)
        })
        .sum();
    assert!((0.0..1e-3).contains(&kl_divergence), "{kl_divergence}");
}

#[test]
fn policy_gradient_reports_divergence() {
    let (_, stop) = train_network(&Contact::from_lattice(&[9], 1.65, 1.0).unwrap(), 1e9);
    assert_eq!(stop, Stop::Diverged);
}
