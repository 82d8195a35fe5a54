//! Propagation of the uncertainty that rounded input leaves in a chain's exits.
//!
//! The decay rate increases with every exit, so the chains with all exits lowered and raised by
//! their uncertainty bound it.

use qsd_core::{Chain, Solution, Stop, Time, Wide};

use crate::chain_solver::solve;
use crate::error::Error;
use crate::options::Options;
use crate::resolvent::Resolvent;

/// A quantity with this relative uncertainty has no significant digit.
const MAX_RELATIVE_ERROR: f64 = 0.1;
/// An uncertainty below this fraction of the tolerance needs no further solve.
const NEGLIGIBLE_FRACTION: f64 = 0.1;
/// The two extreme chains do not bound the probabilities, so their change is multiplied by this.
const PROBABILITY_SAFETY_FACTOR: f64 = 2.0;

/// Solves the chain with each exit changed by `sign` times its uncertainty; `None` if it then has
/// no QSD.
fn solve_perturbed(
    chain: &Chain,
    exit_uncertainty: &[f64],
    sign: f64,
    options: &Options,
) -> Result<Option<Solution>, Error> {
    let exits = chain.get_exits().iter().zip(exit_uncertainty);
    let exits = exits.map(|(exit, uncertainty)| (exit + sign * uncertainty).max(0.0)).collect();
    // The QSD does not depend on the kind of time, and rates need not sum to at most 1.
    let chain = Chain::new(Time::Continuous, chain.get_transitions().clone(), exits)
        .expect("the weights are finite");
    match solve(&chain, options) {
        Ok(exact) => Ok(Some(exact.solution)),
        Err(Error::NoQsd(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Returns a bound on the relative change of a `decay_rate` that needs no solve: each exit's
/// uncertainty is small beside that exit, or beside the decay rate.
fn bound_relative_change(chain: &Chain, exit_uncertainty: &[f64], decay_rate: f64) -> f64 {
    let mut max_ratio: f64 = 0.0;
    for (&uncertainty, exit) in exit_uncertainty.iter().zip(chain.get_exits()) {
        if uncertainty > 0.0 {
            max_ratio = max_ratio.max(uncertainty / exit.max(decay_rate));
        }
    }
    2.0 * max_ratio
}

/// Widens the error and the bounds of a `solution` of `chain`, whose exits each have an absolute
/// `exit_uncertainty`. Returns the decay rate's relative uncertainty, if that exceeds the
/// tolerance.
///
/// # Errors
/// [`Error::UndeterminedDecayRate`] if the decay rate has no significant digit, and those of
/// [`solve`].
pub fn widen_solution(
    chain: &Chain,
    exit_uncertainty: &[f64],
    solution: &mut Solution,
    options: &Options,
) -> Result<Option<f64>, Error> {
    let [lower, upper] = solution.decay_rate_bounds;
    let relative_change = bound_relative_change(chain, exit_uncertainty, lower.to_f64());
    if relative_change <= NEGLIGIBLE_FRACTION * options.tolerance {
        solution.decay_rate_bounds =
            [lower * (1.0 - relative_change), upper * (1.0 + relative_change)];
        solution.error = solution.error.map(|error| error + relative_change);
        return Ok(None);
    }
    let slowest = solve_perturbed(chain, exit_uncertainty, -1.0, options)?;
    let fastest = solve_perturbed(chain, exit_uncertainty, 1.0, options)?;
    let min_rate = slowest.as_ref().map_or(Wide::ZERO, |solution| solution.decay_rate_bounds[0]);
    let max_rate = fastest.as_ref().map_or(Wide::ZERO, |solution| solution.decay_rate_bounds[1]);
    let relative_error = ((max_rate - min_rate) / (max_rate + min_rate)).to_f64();
    if min_rate.is_zero() || relative_error >= MAX_RELATIVE_ERROR {
        return Err(Error::UndeterminedDecayRate { lower: min_rate, upper: max_rate });
    }
    solution.decay_rate_bounds = [lower.min(min_rate), upper.max(max_rate)];
    if let Some(solver_error) = solution.error {
        let pairs = slowest
            .iter()
            .chain(&fastest)
            .flat_map(|extreme| extreme.qsd.iter().zip(&solution.qsd));
        let changes = pairs.map(|(&perturbed, &probability)| perturbed.relative_error(probability));
        let probability_change = PROBABILITY_SAFETY_FACTOR * changes.fold(0.0, f64::max);
        let error = solver_error + probability_change.max(max_rate.relative_error(min_rate));
        solution.error = Some(error).filter(|error| error.is_finite());
        if error >= 1.0 {
            solution.stop = Stop::NotConverged;
        } else if error > options.tolerance && solution.stop == Stop::Converged {
            solution.stop = Stop::IllConditioned;
        }
    }
    Ok((relative_error > options.tolerance).then_some(relative_error))
}

/// Returns the relative uncertainty that the input's rounding leaves in the times to absorption, if
/// it exceeds `tolerance`. `resolvent` is that of `chain`.
///
/// # Errors
/// [`Error::UndeterminedAbsorptionTime`] if the times have no significant digit.
pub fn estimate_time_uncertainty(
    chain: &Chain,
    exit_uncertainty: &[f64],
    resolvent: &mut Resolvent,
    tolerance: f64,
) -> Result<Option<f64>, Error> {
    if exit_uncertainty.is_empty() {
        return Ok(None);
    }
    let get_uncertainty = |state: usize| {
        let is_transient = !resolvent.is_closed(resolvent.get_classes().get_class_index(state));
        exit_uncertainty.get(state).filter(|_| is_transient).copied().unwrap_or(0.0).into()
    };
    // This is the probability of taking an uncertain exit, and so the relative change in a time.
    let probabilities =
        resolvent.solve_right((0..chain.states()).map(get_uncertainty).collect())?;
    let relative_error = probabilities.into_iter().fold(Wide::ZERO, Wide::max).to_f64();
    if relative_error >= MAX_RELATIVE_ERROR {
        return Err(Error::UndeterminedAbsorptionTime { relative_error });
    }
    Ok((relative_error > tolerance).then_some(relative_error))
}
