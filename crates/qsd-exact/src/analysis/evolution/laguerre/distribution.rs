//! A whole distribution by Laguerre series.
//!
//! The error of a series is relative to the mass at its start, so a long duration is divided into
//! segments over each of which enough mass survives. Once the conditioned distribution stops
//! changing, the remaining segments are a geometric decay and need no solves.

use qsd_core::Wide;

use super::terms::{
    MAX_TERM_COUNT, TERM_LIMIT_ERROR, TermSequence, compute_coefficients, is_long_enough,
};
use crate::analysis::evolution::operators::ChainOperators;
use crate::analysis::time::{convert_log_survival, get_time_resolution, round_down_time};
use crate::error::Error;

/// The tolerances of one segment, relative to the surviving mass.
pub(crate) const FINE_TOLERANCE: f64 = 1e-10;
pub(crate) const COARSE_TOLERANCE: f64 = 1e-5;
/// The smallest numbers of terms that are tried for those tolerances.
const MIN_FINE_TERM_COUNT: usize = 96;
const MIN_COARSE_TERM_COUNT: usize = 32;
/// The error of a segment is reported as at least this, the level of rounding.
const MIN_SEGMENT_ERROR: f64 = 1e-14;

/// A segment covers at most this many mean lifetimes.
pub(crate) const MAX_SEGMENT_LIFETIMES: f64 = 6.0;
/// A segment over which a smaller fraction survives is repeated, shortened by [`RETRY_FRACTION`].
const MIN_SEGMENT_SURVIVAL: f64 = 1e-4;
const RETRY_FRACTION: f64 = 0.4;

/// The number of terms for each unit of `τ = t/γ`.
const TERMS_PER_TIME_RATIO: f64 = 5.0;
/// The largest `γ`, in units of the smooth scale.
const MAX_RELATIVE_SCALE: f64 = 3.0;
/// The smallest `γ` in discrete time, in steps. The recurrence is singular at one step.
const MIN_DISCRETE_SCALE: f64 = 4.0;
/// An inaccurate series is repeated with more terms, by the current number divided by this.
const TERM_GROWTH_DIVISOR: usize = 2;
/// If the error is below the tolerance divided by this, the next series starts with
/// [`REDUCED_TERM_PERCENT`] of the terms.
const EXCESS_ACCURACY_DIVISOR: f64 = 30.0;
const REDUCED_TERM_PERCENT: usize = 80;

/// The conditioned distribution has converged if a segment changes it by at most this multiple of
/// the tolerance, while less than [`MAX_CONVERGED_SURVIVAL`] of the mass survives the segment.
const CONVERGENCE_TOLERANCE_FACTOR: f64 = 10.0;
const MAX_CONVERGED_SURVIVAL: f64 = 0.5;
/// The reported error of an extrapolation grows with the number of segments, up to this number.
const MAX_COUNTED_SEGMENTS: f64 = 1e9;

/// A distribution, and its error relative to the surviving mass.
pub(crate) struct Approximation {
    pub(crate) distribution: Vec<Wide>,
    pub(crate) error: f64,
}

/// The result of summing the series for one segment.
enum SegmentOutcome {
    Accepted(Approximation),
    /// The surviving mass is too small to distinguish from the error.
    TooLong,
}

/// The sum of a series for one state.
#[derive(Clone, Copy, Default)]
struct EntrySum {
    value: Wide,
    /// The difference between the sums under the full and the short taper.
    taper_difference: Wide,
}

/// Advances a distribution by series.
pub(crate) struct SeriesPropagator<'q, 'a> {
    pub(crate) operators: &'q mut ChainOperators<'a>,
    /// [`FINE_TOLERANCE`] or [`COARSE_TOLERANCE`].
    pub(crate) tolerance: f64,
    /// The time scale below which no mode remains.
    pub(crate) smooth_scale: Wide,
    /// The number of terms that the next segment tries first; each segment updates it.
    pub(crate) next_term_count: &'q mut usize,
}

impl SeriesPropagator<'_, '_> {
    /// Returns the distribution after `duration` from `start`.
    pub(crate) fn advance_by_time(
        &mut self,
        start: &[Wide],
        duration: Wide,
    ) -> Result<Approximation, Error> {
        let mut distribution = start.to_vec();
        let mut error = 0.0;
        let mut remaining_time = duration;
        let mut survival = self.operators.sum_surviving_mass(start);
        while remaining_time.is_positive() && survival.is_positive() {
            let (segment, segment_duration) =
                self.advance_by_segment(&distribution, survival, remaining_time)?;
            let previous = std::mem::replace(&mut distribution, segment.distribution);
            let previous_survival = survival;
            survival = self.operators.sum_surviving_mass(&distribution);
            remaining_time = remaining_time - segment_duration;
            error += segment.error;

            let survival_ratio = survival / previous_survival;
            if remaining_time.is_positive()
                && self.has_converged(&distribution, &previous, previous_survival, survival_ratio)
            {
                let segment_count = (remaining_time / segment_duration).to_f64();
                self.extrapolate_decay(&mut distribution, &previous, survival_ratio, segment_count);
                error += self.get_convergence_tolerance() * segment_count.min(MAX_COUNTED_SEGMENTS);
                break;
            }
        }
        Ok(Approximation { distribution, error })
    }

    /// Advances `start`, whose surviving mass is `survival`, by one segment of at most
    /// `max_duration`. Returns the result and the duration of the segment.
    fn advance_by_segment(
        &mut self,
        start: &[Wide],
        survival: Wide,
        max_duration: Wide,
    ) -> Result<(Approximation, Wide), Error> {
        let time_kind = self.operators.chain.get_time();
        // This is the mean of the smaller of the absorption time and an exponential time whose
        // mean is `max_duration`.
        let image = self.operators.apply_doubled_resolvent(start, max_duration)?;
        let lifetime =
            max_duration * self.operators.sum_surviving_mass(&image) / (survival + survival);
        let mut duration = max_duration.min(lifetime * MAX_SEGMENT_LIFETIMES);
        loop {
            duration = round_down_time(time_kind, duration).max(get_time_resolution(time_kind));
            if !is_long_enough(self.operators, duration) {
                let stepping_seconds = self.operators.estimate_stepping_seconds(duration, 0);
                self.operators.budget.consume_seconds(stepping_seconds)?;
                let distribution = self.operators.get_stepper().advance_by_time(start, duration);
                return Ok((Approximation { distribution, error: 0.0 }, duration));
            }
            match self.approximate_segment(start, survival, duration)? {
                SegmentOutcome::Accepted(approximation) => return Ok((approximation, duration)),
                SegmentOutcome::TooLong => duration *= Wide::from(RETRY_FRACTION),
            }
        }
    }

    /// Sums series of increasing length for `duration` from `start`, whose surviving mass is
    /// `start_survival`, until one meets the tolerance.
    fn approximate_segment(
        &mut self,
        start: &[Wide],
        start_survival: Wide,
        duration: Wide,
    ) -> Result<SegmentOutcome, Error> {
        let mut term_count = self.compute_min_term_count(duration).max(*self.next_term_count);
        while term_count <= MAX_TERM_COUNT {
            let scale = duration / Wide::from(term_count as f64 / TERMS_PER_TIME_RATIO);
            if self.operators.is_discrete() && scale.to_f64() < MIN_DISCRETE_SCALE {
                break;
            }
            let sums = self.sum_series(start, duration, scale, term_count)?;
            let distribution: Vec<Wide> =
                sums.iter().map(|sum| sum.value.max(Wide::ZERO)).collect();
            let errors: Vec<Wide> = sums.iter().map(|sum| sum.taper_difference.abs()).collect();
            let survival = self.operators.sum_surviving_mass(&distribution);
            let error = self.operators.sum_surviving_mass(&errors);
            if survival + error < start_survival * MIN_SEGMENT_SURVIVAL {
                return Ok(SegmentOutcome::TooLong);
            }
            if error <= survival * self.tolerance {
                let has_excess_accuracy =
                    error <= survival * (self.tolerance / EXCESS_ACCURACY_DIVISOR);
                *self.next_term_count = if has_excess_accuracy {
                    term_count * REDUCED_TERM_PERCENT / 100
                } else {
                    term_count
                };
                let error = (error / survival).to_f64().max(MIN_SEGMENT_ERROR);
                return Ok(SegmentOutcome::Accepted(Approximation { distribution, error }));
            }
            term_count += term_count / TERM_GROWTH_DIVISOR;
        }
        Err(TERM_LIMIT_ERROR)
    }

    /// Returns the number of terms that the tolerance and the smooth scale require for `duration`.
    fn compute_min_term_count(&self, duration: Wide) -> usize {
        let min_time_ratio = (duration / (self.smooth_scale * MAX_RELATIVE_SCALE)).to_f64();
        let is_coarse = self.tolerance >= COARSE_TOLERANCE;
        let min_count = if is_coarse { MIN_COARSE_TERM_COUNT } else { MIN_FINE_TERM_COUNT };
        min_count.max((TERMS_PER_TIME_RATIO * min_time_ratio) as usize)
    }

    /// Returns the sum of `term_count` terms of the series for `duration` from `start`, at `scale`.
    fn sum_series(
        &mut self,
        start: &[Wide],
        duration: Wide,
        scale: Wide,
        term_count: usize,
    ) -> Result<Vec<EntrySum>, Error> {
        let time_kind = self.operators.chain.get_time();
        let mut terms = TermSequence::new(self.operators, start, scale)?;
        let mut sums = vec![EntrySum::default(); start.len()];
        for coefficient in compute_coefficients(time_kind, duration, scale, term_count) {
            for (sum, &value) in sums.iter_mut().zip(&terms.term) {
                sum.value += value * coefficient.full;
                sum.taper_difference += value * (coefficient.full - coefficient.short);
            }
            terms.advance_term(self.operators)?;
        }
        Ok(sums)
    }

    fn get_convergence_tolerance(&self) -> f64 {
        CONVERGENCE_TOLERANCE_FACTOR * self.tolerance
    }

    /// Returns whether `distribution` is `survival_ratio` times `previous` on the surviving states.
    /// `previous_survival` is the surviving mass of `previous`.
    fn has_converged(
        &self,
        distribution: &[Wide],
        previous: &[Wide],
        previous_survival: Wide,
        survival_ratio: Wide,
    ) -> bool {
        let changes: Vec<Wide> = distribution
            .iter()
            .zip(previous)
            .map(|(&mass, &previous_mass)| (mass - previous_mass * survival_ratio).abs())
            .collect();
        let max_change = previous_survival * survival_ratio * self.get_convergence_tolerance();
        survival_ratio.to_f64() < MAX_CONVERGED_SURVIVAL
            && self.operators.sum_surviving_mass(&changes) <= max_change
    }

    /// Advances the converged `distribution` by `segment_count` more segments, each like the one
    /// from `previous`, which multiplied the surviving mass by `survival_ratio`.
    fn extrapolate_decay(
        &self,
        distribution: &mut [Wide],
        previous: &[Wide],
        survival_ratio: Wide,
        segment_count: f64,
    ) {
        let total_ratio = convert_log_survival(segment_count * survival_ratio.ln());
        let geometric_sum =
            survival_ratio * (Wide::ONE - total_ratio) / (Wide::ONE - survival_ratio);
        for (state, (mass, &previous_mass)) in distribution.iter_mut().zip(previous).enumerate() {
            if self.operators.chain.is_absorbing(state) {
                let segment_inflow = (*mass - previous_mass).max(Wide::ZERO);
                *mass += segment_inflow * geometric_sum;
            } else {
                *mass *= total_ratio;
            }
        }
    }
}
