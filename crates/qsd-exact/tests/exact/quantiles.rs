//! Quantiles of the absorption time, against closed forms and stepping.

use qsd_core::{Chain, Random, Time, Wide, stream};
use qsd_exact::{Analysis, Options, Solver, solve};
use rand::RngExt;

use crate::chains::{build_logistic, build_point_mass, build_pure_death};
use crate::comparison::{compute_max_relative_error, zip_exact};
use crate::oracle::{step_distribution, to_f64_vector};

const RING_LENGTH: usize = 700;

#[test]
fn pure_death_quantiles_match_maximum_of_exponentials() {
    const LEVELS: [f64; 2] = [0.05, 0.95];
    for initial_size in [12, 400, 20_000] {
        let chain = build_pure_death(initial_size);
        let lifetime = Analysis::new(&chain, &Options::default())
            .lifetime(&build_point_mass(&chain, initial_size), &LEVELS)
            .unwrap();
        for (quantile, level) in zip_exact(lifetime.quantiles, LEVELS) {
            let expected = -(-(level.ln() / initial_size as f64).exp_m1()).ln();
            assert!(
                quantile.unwrap().relative_error(expected.into()) < 1e-8,
                "size {initial_size}: got {quantile:?}, expected {expected}"
            );
        }
    }
}

#[test]
fn metastable_median_matches_exponential() {
    let chain = build_logistic(3000, 30.0);
    let decay_rate = solve(&chain, &Options::default()).unwrap().solution.decay_rate;
    assert!(decay_rate.log10() < -400.0);
    let lifetime = Analysis::new(&chain, &Options::default())
        .lifetime(&build_point_mass(&chain, 1500), &[0.5])
        .unwrap();
    let actual = [lifetime.mean, lifetime.standard_deviation, lifetime.quantiles[0].unwrap()];
    let expected = [decay_rate.recip(), decay_rate.recip(), decay_rate.recip() * 2f64.ln()];
    assert!(compute_max_relative_error(&actual, &expected) < 1e-10);
}

/// Returns a ring in which each state also has a backward jump shorter than `jump_limit`. If
/// `has_closed_class`, two more states form a closed class that is reachable from the ring.
fn build_random_ring(
    random: &mut Random,
    time: Time,
    jump_limit: usize,
    has_closed_class: bool,
) -> Chain {
    let mut transitions = Vec::new();
    for from in 0..RING_LENGTH {
        let jump_target = (from + RING_LENGTH - random.random_range(1..jump_limit)) % RING_LENGTH;
        for to in [(from + 1) % RING_LENGTH, jump_target] {
            transitions.push((from, to, random.random_range(0.01..0.4)));
        }
    }
    let mut exits: Vec<f64> =
        (0..RING_LENGTH).map(|state| if state % 170 == 9 { 0.1 } else { 0.0 }).collect();
    if has_closed_class {
        transitions.push((40, RING_LENGTH, 1e-3));
        transitions.push((RING_LENGTH, RING_LENGTH + 1, 0.5));
        transitions.push((RING_LENGTH + 1, RING_LENGTH, 0.3));
        exits.extend([0.0; 2]);
    }
    Chain::from_moves(time, transitions, exits).unwrap()
}

/// The survival function of a chain whose outflows are at most 1, computed by stepping.
struct SteppedSurvival<'a> {
    chain: &'a Chain,
    distribution: Vec<f64>,
    /// The survival probability after 0, 1, 2, … steps.
    step_survivals: Vec<f64>,
}

impl SteppedSurvival<'_> {
    fn compute_survival(&mut self, time: f64) -> f64 {
        let max_step_count = (time + 9.0 * time.sqrt()) as usize + 30;
        while self.step_survivals.len() <= max_step_count {
            self.step_survivals.push(self.distribution.iter().sum());
            self.distribution = step_distribution(self.chain, &self.distribution);
        }
        if self.chain.get_time() == Time::Discrete {
            return self.step_survivals[time as usize];
        }
        // Under uniformization at rate 1, the number of steps is Poisson with the mean `time`.
        let mut weight = Wide::ONE;
        let mut total_weight = Wide::ZERO;
        let mut weighted_sum = Wide::ZERO;
        for (step_count, &survival) in self.step_survivals[..=max_step_count].iter().enumerate() {
            total_weight += weight;
            weighted_sum += weight * survival;
            weight *= Wide::from(time / (step_count as f64 + 1.0));
        }
        (weighted_sum / total_weight).to_f64()
    }
}

#[test]
fn random_ring_quantiles_match_stepped_survival() {
    const LEVELS: [f64; 3] = [0.05, 0.5, 0.9];
    const ITERATIVE_CASE_INDEX: usize = 9;
    let mut random = stream(11, 0);
    for case_index in 0..12 {
        let time = [Time::Continuous, Time::Discrete][case_index % 2];
        let jump_limit = [3, 30, RING_LENGTH][case_index / 4];
        let chain = build_random_ring(&mut random, time, jump_limit, case_index % 3 == 0);
        let start = build_point_mass(&chain, 100);
        let solver =
            if case_index == ITERATIVE_CASE_INDEX { Solver::Iterative } else { Solver::Auto };
        let options = Options { solver, ..Options::default() };
        let lifetime = Analysis::new(&chain, &options).lifetime(&start, &LEVELS).unwrap();

        let mut oracle = SteppedSurvival {
            chain: &chain,
            distribution: to_f64_vector(&start),
            step_survivals: Vec::new(),
        };
        for (quantile, level) in zip_exact(lifetime.quantiles, LEVELS) {
            let quantile = quantile.unwrap().to_f64();
            let target_survival = 1.0 - level;
            let survival = oracle.compute_survival(quantile);
            let context = format!("case {case_index}, level {level}");
            if time == Time::Discrete {
                assert!(survival <= target_survival, "{context}");
                assert!(oracle.compute_survival(quantile - 1.0) > target_survival, "{context}");
            } else {
                assert!((survival - target_survival).abs() < 1e-9, "{context}");
            }
        }
    }
}
