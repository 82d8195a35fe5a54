//! Tests of the tour methods against closed-form distributions.

use ndarray::{Array1, array};
use qsd_core::{Chain, Estimator, NoQsdError, SetupError, StepSchedule, Time, Work, stream};
use qsd_sa::{Rule, TourOptions, Tours};

fn build_rules() -> [Rule; 3] {
    let schedule = StepSchedule::new(1.0, 0.9, 0.0).unwrap();
    [Rule::Vanilla, Rule::Projection(schedule), Rule::Polyak(schedule)]
}

fn create_tours(chain: &Chain, rule: Rule, max_tour_steps: u64) -> Tours {
    let options = TourOptions { rule, max_tour_steps: max_tour_steps.try_into().unwrap() };
    Tours::new(chain, Array1::ones(chain.states()).view(), options, stream(7, 0)).unwrap()
}

/// Returns two states with rates 9 and 1, and exit 0.9 from the first, all times `rate_scale`.
fn build_asymmetric_chain(rate_scale: f64) -> Chain {
    let transitions = [(0, 1, 9.0 * rate_scale), (1, 0, rate_scale)];
    Chain::from_moves(Time::Continuous, transitions, vec![0.9 * rate_scale, 0.0]).unwrap()
}

#[test]
fn truncated_tours_converge_to_continuous_time_qsd_at_any_rate_scale() {
    // The decay rate solves `θ² − 10.9θ + 0.9 = 0`.
    let decay_rate = (10.9 - (10.9f64 * 10.9 - 3.6).sqrt()) / 2.0;
    let expected = decay_rate / 0.9;
    for rule in build_rules() {
        for rate_scale in [1e-9, 1e9] {
            let mut tours = create_tours(&build_asymmetric_chain(rate_scale), rule, 3);
            tours.advance(Work::transitions(1_000_000)).unwrap();
            let actual = tours.estimate()[0];
            assert!((actual / expected - 1.0).abs() < 0.02, "{rule:?}: {actual}");
            assert!(tours.get_truncated_tour_count().unwrap() > tours.get_work().iterations / 2);
        }
    }
}

#[test]
fn estimate_is_independent_of_work_splitting() {
    let chains = [qsd_models::queue(&[1.25; 20]).unwrap(), build_asymmetric_chain(1.0)];
    for rule in build_rules() {
        for chain in &chains {
            let mut single_call = create_tours(chain, rule, 100);
            single_call.advance(Work::transitions(37_000)).unwrap();
            let mut many_calls = create_tours(chain, rule, 100);
            for call_count in 1..=1000 {
                many_calls.advance(Work::transitions(37 * call_count)).unwrap();
            }
            assert_eq!(single_call.get_work(), many_calls.get_work());
            assert_eq!(single_call.estimate(), many_calls.estimate());
            assert_eq!(single_call.get_work().transitions, 37_000);
        }
    }
}

#[test]
fn new_rejects_chain_without_exit() {
    let chain =
        Chain::from_moves(Time::Discrete, [(0, 1, 1.0), (1, 0, 1.0)], vec![0.0; 2]).unwrap();
    let result = Tours::new(&chain, array![1.0, 1.0].view(), TourOptions::default(), stream(0, 0));
    assert_eq!(result.unwrap_err(), SetupError::NoQsd(NoQsdError::NoExit));
}
