//! Computes the mean time to extinction of an unbounded population with an Allee effect.
//!
//! The rates are closures. The model is first solved under a cap, which doubles until the flux
//! that it blocks is negligible, and then simulated without any cap as an independent check.

use std::error::Error;

use qsd_core::{PowerOptions, Solution, Time, power_method};
use qsd_models::{
    Definition, DriftOutcome, Enumeration, Expression, ModelError, Population, Transition, Variable,
};
use qsd_sa::{FlemingViot, FlemingViotOptions};

/// The cap is accepted when its blocked flux is below this fraction of the decay rate.
const FLUX_TOLERANCE: f64 = 1e-10;
/// An enumeration fails above this many states, which ends the doubling for a divergent model.
const MAX_STATES: usize = 10_000;

fn build_model(fecundity: f64, crowding: f64) -> Result<Population, ModelError> {
    let birth_rate = Expression::from_fn(move |state| {
        let mating_probability = -(-state[0] / 3.0).exp_m1();
        fecundity * state[0] * mating_probability
    });
    let death_rate = Expression::from_fn(move |state| state[0] * (1.0 + crowding * state[0]));
    let is_extinct = Expression::from_predicate(|state| state[0] == 0.0);
    Population::new(
        &Definition::new(Time::Continuous, is_extinct)
            .with_variable(Variable::new("size", 10))
            .with_transition(Transition::new("birth", [("size", 1)], birth_rate))
            .with_transition(Transition::new("death", [("size", -1)], death_rate)),
    )
}

/// Returns the first enumeration whose cap is negligible, with its QSD.
fn solve_with_caps(model: &Population) -> Result<(Enumeration, Solution), Box<dyn Error>> {
    let mut cap = 16;
    loop {
        let enumeration = model.list(&[cap], MAX_STATES)?;
        let solution = power_method(&enumeration.chain, None, &PowerOptions::default())?;
        if !solution.stop.is_success() {
            return Err(format!("the power method stopped with {:?}", solution.stop).into());
        }
        let flux = model.compute_blocked_flux(&enumeration, solution.qsd.view())?[0];
        println!("cap {cap:>3}: decay rate {:.6e}, blocked flux {flux:.1e}", solution.decay_rate);
        if flux < solution.decay_rate * FLUX_TOLERANCE {
            return Ok((enumeration, solution));
        }
        cap *= 2;
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let model = build_model(2.0, 0.05)?;

    let (enumeration, solution) = solve_with_caps(&model)?;
    let size = enumeration.states.compute_marginal(0, solution.qsd.view());
    // A small flux does not exclude a second metastable set far beyond the cap.
    if model.probe_drift(&enumeration.caps, &[0], &[size.mean]) != DriftOutcome::Returns {
        return Err("the drift from beyond the cap does not return".into());
    }
    let extinction_time = solution.mean_time_to_absorption().to_f64();
    println!("enumerated: mean size {:.2}, extinction time {extinction_time:.1}", size.mean);

    let options = FlemingViotOptions { transitions: 20_000_000, ..Default::default() };
    let estimate = FlemingViot::new(&model, options)?.run()?;
    let estimate =
        estimate.filter(|estimate| estimate.is_mixed).ok_or("the particles did not mix")?;
    let mean = estimate.variables[0].mean;
    let [min_decay_rate, max_decay_rate] = estimate.decay_rate.interval();
    println!(
        "simulated:  mean size {:.2} ± {:.2}, extinction time {:.1} to {:.1}",
        mean.value,
        mean.standard_error,
        max_decay_rate.recip(),
        min_decay_rate.recip()
    );
    Ok(())
}
