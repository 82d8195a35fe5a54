//! The terms and the tapered coefficients of a Laguerre series.

use qsd_core::{Time, Wide};

use crate::analysis::evolution::operators::ChainOperators;
use crate::analysis::time::compute_relative_step;
use crate::cost_model::QUERY_TIME_LIMIT_SECONDS;
use crate::error::Error;

/// The largest number of terms of one series.
pub(crate) const MAX_TERM_COUNT: usize = 20_000;
/// The error of a series that does not converge in [`MAX_TERM_COUNT`] terms.
pub(super) const TERM_LIMIT_ERROR: Error =
    Error::TimeLimitExceeded { estimated_seconds: None, limit_seconds: QUERY_TIME_LIMIT_SECONDS };
/// In discrete time a series averages over neighboring steps, so it must cover at least this many.
const MIN_STEP_COUNT: f64 = 5000.0;

/// The lengths of the two comparison tapers, as fractions of the number of terms.
const MEDIUM_TAPER_FRACTION: f64 = 0.87;
const SHORT_TAPER_FRACTION: f64 = 0.75;
/// The taper's argument is `TAPER_SLOPE · position − TAPER_OFFSET`, so it is 1 over the first third
/// of its length and then decreases to 0.
const TAPER_SLOPE: f64 = 1.5;
const TAPER_OFFSET: f64 = 0.5;
/// The factor in the exponent of the taper; a larger one concentrates the decrease at its midpoint.
const TAPER_STEEPNESS: f64 = 3.0;
/// Up to this ratio `x` of a step to the scale, `ln(1 − x) / x` equals −1 to within rounding.
const MAX_NEGLIGIBLE_STEP: f64 = 1e-18;

/// A coefficient, or a sum of terms, under each of three tapers.
#[derive(Clone, Copy, Default)]
pub(super) struct Tapered {
    /// The taper that covers all terms, which gives the result.
    pub(super) full: f64,
    pub(super) medium: f64,
    pub(super) short: f64,
}

/// The sequence of vectors `2 · start · R (I − 2R)ᵏ`.
pub(super) struct TermSequence {
    /// The scale `γ` of `R`.
    pub(super) scale: Wide,
    /// The vector for the current `k`.
    pub(super) term: Vec<Wide>,
}

impl TermSequence {
    /// Computes the term for `k = 0`.
    pub(super) fn new(
        operators: &mut ChainOperators,
        start: &[Wide],
        scale: Wide,
    ) -> Result<TermSequence, Error> {
        Ok(TermSequence { scale, term: operators.apply_doubled_resolvent(start, scale)? })
    }

    /// Replaces the term by that for `k + 1`.
    pub(super) fn advance_term(&mut self, operators: &mut ChainOperators) -> Result<(), Error> {
        let image = operators.apply_doubled_resolvent(&self.term, self.scale)?;
        for (value, image_value) in self.term.iter_mut().zip(image) {
            *value = *value - image_value;
        }
        Ok(())
    }
}

/// Returns whether `duration` is long enough for a series; in continuous time, any duration is.
pub(crate) fn is_long_enough(operators: &ChainOperators, duration: Wide) -> bool {
    !operators.is_discrete() || duration.to_f64() >= MIN_STEP_COUNT
}

/// Returns the first `term_count` tapered coefficients of the series for `time` at `scale`.
pub(super) fn compute_coefficients(
    time_kind: Time,
    time: Wide,
    scale: Wide,
    term_count: usize,
) -> Vec<Tapered> {
    let time_ratio = (time / scale).to_f64();
    // The Meixner recurrence reduces to the Laguerre recurrence if `relative_step` is 0.
    let relative_step = compute_relative_step(time_kind, scale);
    let growth = (1.0 + relative_step) / (1.0 - relative_step);
    let argument = 2.0 * time_ratio / (1.0 - relative_step);
    let log_first_coefficient = if relative_step > MAX_NEGLIGIBLE_STEP {
        time_ratio * (-relative_step).ln_1p() / relative_step
    } else {
        -time_ratio
    };
    let mut previous = Wide::ZERO;
    let mut current = Wide::from_ln(log_first_coefficient);
    let mut coefficients = Vec::with_capacity(term_count);
    for degree in (0..term_count).map(|index| index as f64) {
        let apply_taper = |length_fraction: f64| {
            current.to_f64() * compute_taper(degree / (length_fraction * term_count as f64))
        };
        coefficients.push(Tapered {
            full: apply_taper(1.0),
            medium: apply_taper(MEDIUM_TAPER_FRACTION),
            short: apply_taper(SHORT_TAPER_FRACTION),
        });
        let next = (current * ((1.0 + growth) * degree + 1.0 - argument)
            - previous * (growth * degree))
            * (1.0 / (degree + 1.0));
        previous = current;
        current = next;
    }
    coefficients
}

/// Returns the weight at `position`, a fraction of the taper's length. The weight is infinitely
/// differentiable in `position`.
fn compute_taper(position: f64) -> f64 {
    let argument = TAPER_SLOPE * position - TAPER_OFFSET;
    if argument <= 0.0 {
        1.0
    } else if argument >= 1.0 {
        0.0
    } else {
        1.0 / (1.0 + (TAPER_STEEPNESS / (1.0 - argument) - TAPER_STEEPNESS / argument).exp())
    }
}
