//! Compares the tour methods and Fleming–Viot at equal cost, on an SIS epidemic among 50 people.
//!
//! It prints each estimator's total variation distance from the QSD as the budget grows. With 3
//! particles the distance stops decreasing, at the bias of order `1 / particle_count`.

use std::error::Error;

use qsd_core::ndarray::Array1;
use qsd_core::{Chain, Estimator, PowerOptions, StepSchedule, Time, Work, power_method, stream};
use qsd_sa::{FlemingViotEstimator, ParticleOptions, Rule, TourOptions, Tours};

const POPULATION_SIZE: usize = 50;
const INFECTION_RATE: f64 = 1.1;
const TRANSITION_BUDGETS: [u64; 3] = [100_000, 1_000_000, 10_000_000];

/// Returns the chain in which state `i` has `i + 1` infected people, who each recover at rate 1.
fn build_sis_chain() -> Result<Chain, Box<dyn Error>> {
    let mut transitions = Vec::new();
    for infected in 1..POPULATION_SIZE {
        let susceptible_fraction = 1.0 - infected as f64 / POPULATION_SIZE as f64;
        let infection_rate = INFECTION_RATE * infected as f64 * susceptible_fraction;
        transitions.push((infected - 1, infected, infection_rate));
        transitions.push((infected, infected - 1, (infected + 1) as f64));
    }
    let mut exits = vec![0.0; POPULATION_SIZE];
    exits[0] = 1.0;
    Ok(Chain::from_moves(Time::Continuous, transitions, exits)?)
}

fn print_distances(
    name: &str,
    mut estimator: impl Estimator,
    qsd: &Array1<f64>,
) -> Result<(), Box<dyn Error>> {
    print!("{name:<16}");
    for budget in TRANSITION_BUDGETS {
        estimator.advance(Work::transitions(budget))?;
        let distance = (estimator.estimate() - qsd).abs().sum() / 2.0;
        print!("{distance:>10.4}");
    }
    println!();
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let chain = build_sis_chain()?;
    let qsd = power_method(&chain, None, &PowerOptions::default())?.to_probabilities();
    let start = Array1::ones(chain.states());

    print!("{:<16}", "transitions");
    for budget in TRANSITION_BUDGETS {
        print!("{budget:>10}");
    }
    println!();

    let schedule = StepSchedule::new(0.01, 0.6, 0.0)?;
    for (name, rule) in [("vanilla tours", Rule::Vanilla), ("Polyak tours", Rule::Polyak(schedule))]
    {
        let options = TourOptions { rule, ..TourOptions::default() };
        print_distances(name, Tours::new(&chain, start.view(), options, stream(1, 0))?, &qsd)?;
    }
    for particle_count in [3, 100, 1000] {
        let options = ParticleOptions { particle_count };
        let particles = FlemingViotEstimator::new(&chain, start.view(), options, stream(1, 0))?;
        print_distances(&format!("{particle_count} particles"), particles, &qsd)?;
    }
    Ok(())
}
