//! The survival probability by a Laguerre series.
//!
//! Only the surviving mass of each term is stored. Times that use the same scale `γ` share those
//! masses, so the later evaluations of a bisection need few solves or none.

use qsd_core::Wide;

use super::terms::{MAX_TERM_COUNT, TERM_LIMIT_ERROR, Tapered, TermSequence, compute_coefficients};
use crate::analysis::evolution::operators::ChainOperators;
use crate::error::Error;

/// Scales are powers of this number, so a window's `τ = t/γ` is between a lower bound and this
/// multiple of it.
const SCALE_BASE: f64 = 4.0;
/// The lower bound on `τ` is this multiple of the concentration, clamped to the next two constants.
const TIME_RATIO_PER_CONCENTRATION: f64 = 1.5;
const MIN_TIME_RATIO: f64 = 12.0;
const MAX_TIME_RATIO: f64 = 1500.0;
/// The largest `γ`, in units of the smooth scale.
const MAX_RELATIVE_SCALE: f64 = 2.0;

/// The first sum has this many terms for each unit of `τ`, plus [`EXTRA_TERM_COUNT`].
const TERMS_PER_TIME_RATIO: usize = 2;
const EXTRA_TERM_COUNT: usize = 24;
/// Each later sum has more terms by the current number divided by this.
const TERM_GROWTH_DIVISOR: usize = 4;
/// Beyond this multiple of the first number of terms, a smaller `γ` resolves more detail than the
/// same number of additional terms.
const MAX_TERM_GROWTH: usize = 3;

/// Half the mass of the first term is the survival at an exponential time with the mean `γ`, which
/// is almost always earlier than `t`. Below this fraction of the target, it decides the comparison.
const DECISIVE_SURVIVAL_FRACTION: f64 = 0.98;
/// A sum is accepted if its error is at most this, or at most its distance from the target divided
/// by [`TARGET_DISTANCE_DIVISOR`].
const ABSOLUTE_TOLERANCE: f64 = 1e-9;
const TARGET_DISTANCE_DIVISOR: f64 = 300.0;

/// The survival function of one initial distribution.
pub(crate) struct SurvivalSeries {
    windows: Vec<Window>,
    /// Initially the mean absorption time over its standard deviation. A larger value selects a
    /// smaller scale, and it is increased whenever a scale proves too large.
    concentration: f64,
}

impl SurvivalSeries {
    pub(crate) fn new(concentration: f64) -> SurvivalSeries {
        SurvivalSeries { windows: Vec::new(), concentration }
    }

    /// Returns the survival probability at `time`, accurately enough to compare it with
    /// `target_survival`. No mode may remain below `smooth_scale`, and `start` must be the same in
    /// every call.
    pub(crate) fn compute_survival(
        &mut self,
        operators: &mut ChainOperators,
        start: &[Wide],
        time: Wide,
        target_survival: f64,
        smooth_scale: Wide,
    ) -> Result<f64, Error> {
        let smooth_time_ratio = (time / (smooth_scale * MAX_RELATIVE_SCALE)).to_f64();
        loop {
            let min_time_ratio = (TIME_RATIO_PER_CONCENTRATION * self.concentration)
                .clamp(MIN_TIME_RATIO, MAX_TIME_RATIO)
                .max(smooth_time_ratio);
            let is_smallest_scale = min_time_ratio >= MAX_TIME_RATIO;
            let scale = round_down_scale(time / Wide::from(min_time_ratio));
            let window = self.get_window(operators, start, scale)?;
            match window.evaluate_survival(operators, time, target_survival, is_smallest_scale)? {
                WindowOutcome::Resolved { survival } => return Ok(survival),
                WindowOutcome::TermLimitReached => {
                    self.concentration = SCALE_BASE * min_time_ratio / TIME_RATIO_PER_CONCENTRATION;
                    if is_smallest_scale {
                        return Err(TERM_LIMIT_ERROR);
                    }
                }
            }
        }
    }

    /// Returns the window for `scale`, and creates it from `start` on first use.
    fn get_window(
        &mut self,
        operators: &mut ChainOperators,
        start: &[Wide],
        scale: Wide,
    ) -> Result<&mut Window, Error> {
        if let Some(index) = self.windows.iter().position(|window| window.terms.scale == scale) {
            return Ok(&mut self.windows[index]);
        }
        let terms = TermSequence::new(operators, start, scale)?;
        let masses = vec![operators.sum_surviving_mass(&terms.term).to_f64()];
        self.windows.push(Window { terms, masses });
        Ok(self.windows.last_mut().expect("a window was just added"))
    }
}

/// Returns the largest power of [`SCALE_BASE`] that is at most `scale`.
fn round_down_scale(scale: Wide) -> Wide {
    let even_exponent = scale.get_binary_exponent() & !1;
    Wide::from_parts(1.0, even_exponent)
}

/// The result of evaluating one window.
enum WindowOutcome {
    Resolved {
        survival: f64,
    },
    /// The tapers still disagree at the largest number of terms that the scale justifies.
    TermLimitReached,
}

/// The terms at one scale, which serve a range of times.
struct Window {
    terms: TermSequence,
    /// The surviving mass of each term so far.
    masses: Vec<f64>,
}

impl Window {
    /// Adds terms until the survival at `time` can be compared with `target_survival`. The limit on
    /// their number is larger if `is_smallest_scale`.
    fn evaluate_survival(
        &mut self,
        operators: &mut ChainOperators,
        time: Wide,
        target_survival: f64,
        is_smallest_scale: bool,
    ) -> Result<WindowOutcome, Error> {
        let earlier_survival = self.masses[0] / 2.0;
        if earlier_survival < DECISIVE_SURVIVAL_FRACTION * target_survival {
            return Ok(WindowOutcome::Resolved { survival: earlier_survival });
        }
        let time_ratio = (time / self.terms.scale).to_f64();
        let min_count = TERMS_PER_TIME_RATIO * time_ratio as usize + EXTRA_TERM_COUNT;
        let max_count =
            if is_smallest_scale { MAX_TERM_COUNT } else { MAX_TERM_GROWTH * min_count };
        let mut term_count = self.masses.len().max(min_count);
        while term_count <= max_count.max(self.masses.len()) {
            let Tapered { full, medium, short } = self.sum_terms(operators, time, term_count)?;
            // Each difference alone vanishes at some times, which a bisection would find.
            let error = (full - medium).abs().max((full - short).abs());
            let target_distance = (full - target_survival).abs();
            if error <= (target_distance / TARGET_DISTANCE_DIVISOR).max(ABSOLUTE_TOLERANCE) {
                return Ok(WindowOutcome::Resolved { survival: full });
            }
            term_count += term_count / TERM_GROWTH_DIVISOR;
        }
        Ok(WindowOutcome::TermLimitReached)
    }

    /// Returns the sums of the first `term_count` terms at `time`, and computes any that are
    /// missing.
    fn sum_terms(
        &mut self,
        operators: &mut ChainOperators,
        time: Wide,
        term_count: usize,
    ) -> Result<Tapered, Error> {
        while self.masses.len() < term_count {
            self.terms.advance_term(operators)?;
            self.masses.push(operators.sum_surviving_mass(&self.terms.term).to_f64());
        }
        let coefficients =
            compute_coefficients(operators.chain.get_time(), time, self.terms.scale, term_count);
        let mut sums = Tapered::default();
        for (coefficient, mass) in coefficients.iter().zip(&self.masses) {
            sums.full += coefficient.full * mass;
            sums.medium += coefficient.medium * mass;
            sums.short += coefficient.short * mass;
        }
        Ok(sums)
    }
}
