//! Estimates the mean time to extinction of a logistic population, with the actor-critic and with
//! the natural actor.
//!
//! State `n − 1` is a population of `n`. Births occur at rate `1.5 n (1 − n / CAPACITY)` and deaths
//! at rate `n`. The chain mixes slowly enough for the actor-critic to stall, while the natural
//! actor converges to a relative error of `1e-10`.

use std::error::Error;

use qsd_core::ndarray::Array1;
use qsd_core::{
    Chain, ChainError, Estimator, ReachableChain, RunCallbacks, Stop, Time, Work, stream,
};
use qsd_rl::{ActorCritic, ActorCriticOptions, NaturalActorOptions, solve_by_natural_actor};

const CAPACITY: usize = 40;

fn build_logistic_chain() -> Result<Chain, ChainError> {
    let mut transitions = Vec::new();
    for size in 1..CAPACITY {
        let birth_rate = 1.5 * size as f64 * (1.0 - size as f64 / CAPACITY as f64);
        transitions.push((size - 1, size, birth_rate));
        transitions.push((size, size - 1, (size + 1) as f64));
    }
    // The only exit is the death of the last individual.
    let mut exits = vec![0.0; CAPACITY];
    exits[0] = 1.0;
    Chain::from_moves(Time::Continuous, transitions, exits)
}

fn main() -> Result<(), Box<dyn Error>> {
    let chain = build_logistic_chain()?;
    let reachable = ReachableChain::new(&chain, None)?;
    let options = NaturalActorOptions::default();
    let result = solve_by_natural_actor(&reachable, &options, RunCallbacks::default())?;
    assert_eq!(result.solution.stop, Stop::Converged);
    println!(
        "natural actor: mean time to extinction {:.6} after {} updates",
        result.solution.mean_time_to_absorption().to_f64(),
        result.update_count
    );

    let qsd = result.solution.to_probabilities();
    let theta = Array1::zeros(CAPACITY - 1);
    let mut learner =
        ActorCritic::new(&chain, theta.view(), ActorCriticOptions::default(), stream(1, 0))?;
    println!("actor-critic:");
    println!("iterations  L2 error  mean time   theta(1)       V(1)          r");
    for iteration_count in [1_000, 10_000, 100_000, 1_000_000] {
        learner.advance(Work::iterations(iteration_count))?;
        let estimate = learner.estimate();
        let error = &estimate - &qsd;
        println!(
            "{iteration_count:>10}  {:>8.4}  {:>9.2}  {:>9.4}  {:>9.2e}  {:>9.2e}",
            error.dot(&error).sqrt(),
            1.0 / estimate[0],
            learner.get_theta()[0],
            learner.get_values()[0],
            learner.get_average_reward()
        );
    }
    Ok(())
}
