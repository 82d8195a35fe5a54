//! The check of a stochastic method's estimate on an enumerated chain.
//!
//! A small residual does not show that an estimate is in the right metastable set, so the estimate
//! is compared with the exact solver's result, which costs less than the simulation did.

use qsd_core::{Solution, Stop, Wide};
use qsd_exact::{ExactSolution, Solver};
use qsd_load::Listed;

use super::exact::solve_exactly;
use crate::accuracy::IntervalKind;
use crate::answer::Answer;
use crate::context::Context;
use crate::diagnostic::{Discrepancy, SolveDiagnostic};
use crate::error::Error;
use crate::options::SolveOptions;

/// The largest difference between the two cumulative distributions, in the order of the states.
const MAX_KOLMOGOROV_DISTANCE: f64 = 0.05;
/// The largest total variation distance of a sampler. Particles are not held to it, since their
/// empirical distribution on many states is sparse.
const MAX_TOTAL_VARIATION: f64 = 0.2;
/// The largest error of a variable's mean, relative to the mean or, if larger, its standard deviation.
const MAX_MEAN_ERROR: f64 = 0.05;
const MAX_DECAY_RATE_ERROR: f64 = 0.1;
/// Particles report a confidence interval, so a decay rate within this many standard errors is accepted.
const MAX_STANDARD_ERRORS: f64 = 5.0;

/// Marks `answer` as not converged, with the cause, if it is far from the QSD of `listed`.
/// With `disable_fallback`, an exact solve that exceeds a size limit is an error instead.
pub(crate) fn verify_estimate(
    listed: &Listed,
    answer: &mut Answer,
    options: &SolveOptions,
    context: &Context,
) -> Result<(), Error> {
    if answer.solution.stop != Stop::BudgetExhausted {
        return Ok(());
    }
    let discrepancy = match solve_exactly(listed, Solver::Auto, &options.to_auxiliary(), context) {
        Ok(reference) if reference.solution.stop.is_success() => {
            find_discrepancy(listed, answer, &reference)
        }
        Ok(_) => Some(Discrepancy::ReferenceNotConverged),
        Err(error) if error.is_size_limit() && context.disable_fallback => return Err(error),
        Err(error) => Some(Discrepancy::ReferenceFailed(error.to_string())),
    };
    if let Some(discrepancy) = discrepancy {
        answer.mark_not_converged(SolveDiagnostic::VerificationFailed(discrepancy));
    }
    Ok(())
}

fn has_confidence_interval(answer: &Answer) -> bool {
    answer.decay_rate_bounds_kind == IntervalKind::Statistical
}

fn find_discrepancy(
    listed: &Listed,
    answer: &Answer,
    reference: &ExactSolution,
) -> Option<Discrepancy> {
    let dominant_states = reference.structure.dominant_classes.concat();
    if !dominant_states.is_empty()
        && dominant_states.iter().all(|&state| answer.solution.qsd[state].is_zero())
    {
        return Some(Discrepancy::LostClass(listed.names.list_states(dominant_states)));
    }
    compare_means(listed, &answer.solution, &reference.solution)
        .or_else(|| compare_distributions(answer, &reference.solution))
        .or_else(|| compare_decay_rates(answer, reference.solution.decay_rate))
}

fn compare_means(
    listed: &Listed,
    solution: &Solution,
    reference: &Solution,
) -> Option<Discrepancy> {
    let states = listed.names.get_variables()?;
    for (index, name) in states.get_variable_names().iter().enumerate() {
        let estimate = states.compute_marginal(index, solution.qsd.view()).mean;
        let expected = states.compute_marginal(index, reference.qsd.view());
        let scale = expected.mean.abs().max(expected.variance.sqrt());
        if (estimate - expected.mean).abs() > MAX_MEAN_ERROR * scale {
            return Some(Discrepancy::Mean {
                variable: name.clone(),
                estimate,
                expected: expected.mean,
            });
        }
    }
    None
}

fn compare_distributions(answer: &Answer, reference: &Solution) -> Option<Discrepancy> {
    let mut cumulative_difference = 0.0;
    let mut kolmogorov_distance: f64 = 0.0;
    let mut total_variation = 0.0;
    for (probability, expected) in answer.solution.qsd.iter().zip(&reference.qsd) {
        let difference = probability.to_f64() - expected.to_f64();
        cumulative_difference += difference;
        kolmogorov_distance = kolmogorov_distance.max(f64::abs(cumulative_difference));
        total_variation += difference.abs() / 2.0;
    }
    let is_far = kolmogorov_distance > MAX_KOLMOGOROV_DISTANCE
        || (!has_confidence_interval(answer) && total_variation > MAX_TOTAL_VARIATION);
    is_far.then_some(Discrepancy::Distribution { total_variation })
}

fn compare_decay_rates(answer: &Answer, expected: Wide) -> Option<Discrepancy> {
    let estimate = answer.get_decay_rate()?;
    let standard_errors = answer.get_standard_errors().filter(|_| has_confidence_interval(answer));
    let standard_error = standard_errors.and_then(|errors| errors.decay_rate).unwrap_or(0.0);
    let is_far = estimate.relative_error(expected) > MAX_DECAY_RATE_ERROR
        && (estimate - expected).abs().to_f64() >= MAX_STANDARD_ERRORS * standard_error;
    is_far.then_some(Discrepancy::DecayRate { estimate, expected })
}
