//! The distribution of a chain at a finite time.

use qsd_core::{Time, Wide};

use super::absorption::Analysis;
use super::evolution::{Accuracy, EvolutionError, Stride, TransientDistribution};
use super::time::round_down_time;
use crate::error::Error;

/// Added to a quotient that is an integer up to rounding, before it is rounded down.
const QUOTIENT_ROUNDING_OFFSET: f64 = 0.25;

impl Analysis<'_> {
    /// Returns the distribution at `time` from the initial distribution `start`. In discrete time,
    /// `time` is rounded down to an integer.
    ///
    /// # Errors
    ///
    /// Returns [`Error::TimeLimitExceeded`] if the predicted work exceeds the time budget. Also
    /// fails if [`Resolvent::solve_left`](crate::Resolvent::solve_left) fails.
    pub fn compute_transient_distribution(
        &mut self,
        start: &[Wide],
        time: Wide,
    ) -> Result<TransientDistribution, Error> {
        let time = round_down_time(self.chain.get_time(), time);
        self.compute_distribution(start, time, Accuracy::Entrywise)
    }

    /// Returns the distribution at `time` from `start` with `accuracy`, as a new query.
    pub(super) fn compute_distribution(
        &mut self,
        start: &[Wide],
        time: Wide,
        accuracy: Accuracy,
    ) -> Result<TransientDistribution, Error> {
        self.evolver.begin_query(start, accuracy);
        match self.evolver.advance_distribution(start, Wide::ZERO, time) {
            Ok(distribution) => Ok(distribution),
            Err(EvolutionError::Failed(error)) => Err(error),
            Err(EvolutionError::NeedsStride(stride)) => {
                self.compute_strided_distribution(&stride, start, time)
            }
        }
    }

    /// Returns the distribution after `step_count` steps: single steps for the remainder modulo the
    /// length of `stride`, followed by whole strides.
    fn compute_strided_distribution(
        &mut self,
        stride: &Stride,
        start: &[Wide],
        step_count: Wide,
    ) -> Result<TransientDistribution, Error> {
        let remainder = step_count.to_f64() % stride.length as f64;
        let remainder = Wide::from(if remainder.is_finite() { remainder } else { 0.0 });
        let aligned_start = self.evolver.operators.get_stepper().advance_by_time(start, remainder);
        let quotient = (step_count - remainder) / stride.get_duration();
        let stride_count =
            round_down_time(Time::Discrete, quotient + Wide::from(QUOTIENT_ROUNDING_OFFSET));
        self.create_strided_analysis(stride)
            .compute_transient_distribution(&aligned_start, stride_count)
    }
}
