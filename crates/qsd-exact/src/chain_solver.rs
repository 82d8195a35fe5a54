//! The entry points, which solve a possibly reducible chain class by class.

mod combination;
mod decomposition;
mod pole;

use std::borrow::Cow;

use ndarray::Array1;
use qsd_core::{Chain, Reachability, Solution, Stop, Time, Wide};

use self::combination::solve_reducible_chain;
use crate::class::{ClassSolution, IrreducibleClass};
use crate::error::Error;
use crate::options::{GapMode, Options};
use crate::plan_cache::PlanCache;
use crate::result::{ClassStructure, ExactSolution, Gap};

/// If every exit probability is at least this, the exits are recomputed from the survival
/// probabilities.
const NEAR_CERTAIN_EXIT: f64 = 0.99;
/// The relative rounding error of recomputing the exits and adding their common part back.
const RECOMPUTED_EXIT_ROUNDING_ERROR: f64 = 4.0 * f64::EPSILON;
/// A result with at least this relative error has no significant digit.
const MAX_SIGNIFICANT_ERROR: f64 = 0.1;

/// Returns the QSD of `chain`: the limit of its distribution conditioned on survival, from
/// `options.start`.
///
/// Check [`Solution::stop`] before using the result: an iteration that did not converge is not an
/// error.
///
/// # Errors
///
/// - [`Error::NoQsd`] if the chain has no QSD from `options.start`, or that state does not exist.
/// - [`Error::MemoryLimitExceeded`] if a class does not fit `options.memory_limit`.
/// - [`Error::TooManyTransitions`] if a sparse class has more than `u32::MAX` transitions.
pub fn solve(chain: &Chain, options: &Options) -> Result<ExactSolution, Error> {
    solve_with_cache(chain, options, None)
}

/// Returns the result of [`solve`], sharing symbolic factorizations through `plan_cache` with other
/// chains of the same sparsity pattern.
///
/// # Errors
///
/// The same as those of [`solve`].
pub fn solve_with_cache(
    chain: &Chain,
    options: &Options,
    plan_cache: Option<&PlanCache>,
) -> Result<ExactSolution, Error> {
    let reachability = Reachability::validate_chain(chain, options.start)?;
    let SplitExits { common_exit, remaining_exits } = split_near_certain_exit(chain, &reachability);
    let is_irreducible = reachability.classes.get_class_count() == 1 && chain.states() > 1;
    let (mut solution, structure) = if is_irreducible {
        let period = reachability.classes.compute_period(chain, 0);
        solve_irreducible_chain(chain, remaining_exits, period, options, plan_cache)?
    } else {
        solve_reducible_chain(chain, &reachability, &remaining_exits, options, plan_cache)?
    };
    if common_exit > 0.0 {
        solution.add_common_exit(common_exit, RECOMPUTED_EXIT_ROUNDING_ERROR);
    }
    Ok(build_result(solution, structure, options.tolerance))
}

/// The exits of a chain, as a part that all reachable states share plus a remainder.
struct SplitExits<'a> {
    common_exit: f64,
    remaining_exits: Cow<'a, [f64]>,
}

/// Splits the exits of `chain` if every step is almost certain to be absorbed.
///
/// Exit probabilities close to 1 have lost the digits that distinguish the states. The survival
/// probabilities still have them, so the remaining exits are computed from those.
fn split_near_certain_exit<'a>(chain: &'a Chain, reachability: &Reachability) -> SplitExits<'a> {
    let exits = chain.get_exits();
    let reachable_states = (0..chain.states()).filter(|&state| reachability.is_reachable(state));
    if chain.get_time() == Time::Continuous
        || reachable_states.clone().any(|state| exits[state] < NEAR_CERTAIN_EXIT)
    {
        return SplitExits { common_exit: 0.0, remaining_exits: Cow::Borrowed(exits) };
    }
    let compute_survival =
        |state: usize| chain.stay(state) + chain.get_transitions().sum_row(state);
    // Twice the largest survival probability leaves every reachable state a positive exit.
    let survival_bound = 2.0 * reachable_states.map(compute_survival).fold(0.0, f64::max);
    let remaining_exits = (0..chain.states())
        .map(|state| (survival_bound - compute_survival(state)).max(0.0))
        .collect();
    SplitExits { common_exit: 1.0 - survival_bound, remaining_exits }
}

/// Solves `chain`, which is a single class with `period`, with its exits replaced by `exits`.
fn solve_irreducible_chain(
    chain: &Chain,
    exits: Cow<[f64]>,
    period: usize,
    options: &Options,
    plan_cache: Option<&PlanCache>,
) -> Result<(ClassSolution, ClassStructure), Error> {
    let transitions = Cow::Borrowed(chain.get_transitions());
    let class = IrreducibleClass::new(transitions, exits).with_time_of(chain, 0);
    // The gap of a periodic class is zero, so it is not computed.
    let gap_mode = if period > 1 { GapMode::Skip } else { options.gap_mode };
    let solution = class.solve_eigenproblem(&Options { gap_mode, ..*options }, plan_cache)?;
    let structure = ClassStructure {
        class_count: 1,
        unreachable_state_count: 0,
        dominant_classes: Vec::new(),
        depends_on_start: false,
        period,
    };
    Ok((solution, structure))
}

fn build_result(
    solution: ClassSolution,
    structure: ClassStructure,
    tolerance: f64,
) -> ExactSolution {
    let stop = get_stop_reason(&solution, tolerance);
    let has_error_estimate = solution.converged && solution.error.is_finite();
    let bounds = solution.decay_rate_bounds;
    ExactSolution {
        solution: Solution {
            qsd: Array1::from(solution.left_vector),
            decay_rate: solution.decay_rate,
            decay_rate_bounds: [bounds.lower, bounds.upper],
            error: has_error_estimate.then_some(solution.error),
            stop,
        },
        right_vector: solution.right_vector.map(scale_to_unit_maximum),
        gap: if structure.period > 1 { Gap::Estimate(Wide::ZERO) } else { solution.gap },
        structure,
        solver: solution.solver,
        operation_counts: solution.operation_counts,
    }
}

/// Returns the stop reason for the error of `solution` and `tolerance`.
fn get_stop_reason(solution: &ClassSolution, tolerance: f64) -> Stop {
    if solution.converged && solution.error <= tolerance {
        Stop::Converged
    } else if solution.converged && solution.error < MAX_SIGNIFICANT_ERROR {
        Stop::IllConditioned
    } else {
        Stop::NotConverged
    }
}

fn scale_to_unit_maximum(vector: Vec<Wide>) -> Array1<Wide> {
    let maximum = vector.iter().copied().fold(Wide::ZERO, Wide::max);
    vector.into_iter().map(|value| value / maximum).collect()
}
