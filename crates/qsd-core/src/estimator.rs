//! The interface of the methods that estimate a QSD from simulated transitions.

use ndarray::{Array1, ArrayView1};

use crate::reachability::NoQsdError;

/// An amount of sampling work: either the total so far, or a limit on that total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// The number of updates of the estimate: tours, or batches.
    pub iterations: u64,
    /// The number of simulated transitions.
    pub transitions: u64,
}

impl Work {
    /// A limit that is never reached.
    pub const UNLIMITED: Work = Work { iterations: u64::MAX, transitions: u64::MAX };

    /// Returns a limit on transitions only.
    pub fn transitions(transitions: u64) -> Work {
        Work { transitions, ..Work::UNLIMITED }
    }

    /// Returns a limit on iterations only. A tour without a length limit may then not terminate.
    pub fn iterations(iterations: u64) -> Work {
        Work { iterations, ..Work::UNLIMITED }
    }

    /// Returns whether either count has reached its value in `limit`.
    #[inline]
    pub fn has_reached(&self, limit: Work) -> bool {
        self.iterations >= limit.iterations || self.transitions >= limit.transitions
    }
}

impl From<u64> for Work {
    /// Returns the limit [`Work::transitions`].
    fn from(transitions: u64) -> Work {
        Work::transitions(transitions)
    }
}

/// An update produced invalid parameters. The estimator retains its last valid estimate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("diverged at iteration {iteration}")]
pub struct DivergenceError {
    /// The iteration whose update failed.
    pub iteration: u64,
}

/// The reason why an estimator cannot be created.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum SetupError {
    #[error(transparent)]
    NoQsd(#[from] NoQsdError),
    #[error("the initial vector has {found} values, but the chain needs {expected}")]
    LengthMismatch { found: usize, expected: usize },
    #[error("entry {index} of the initial vector must be {allowed}, got {value:?}")]
    InvalidValue { index: usize, value: f64, allowed: &'static str },
    #[error("the sum of the initial weights must be finite and at least 2.3e-308, got {sum:?}")]
    InvalidSum { sum: f64 },
}

/// Checks that `weights` can be normalised to a distribution on `state_count` states.
///
/// # Errors
/// Returns [`SetupError`] if the length is not `state_count`, a weight is negative or not finite,
/// or the sum is zero, subnormal or infinite.
pub fn validate_distribution(
    weights: ArrayView1<f64>,
    state_count: usize,
) -> Result<(), SetupError> {
    if weights.len() != state_count {
        return Err(SetupError::LengthMismatch { found: weights.len(), expected: state_count });
    }
    if let Some(index) = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
        let allowed = "finite and non-negative";
        return Err(SetupError::InvalidValue { index, value: weights[index], allowed });
    }
    let sum = weights.sum();
    if sum.is_normal() { Ok(()) } else { Err(SetupError::InvalidSum { sum }) }
}

/// A method that improves an estimate of the QSD by simulation. The caller owns the loop.
///
/// The result does not depend on how the work is divided between calls.
pub trait Estimator {
    /// Runs until the total work reaches either count of `limit`. A started batch is completed.
    ///
    /// # Errors
    /// Returns [`DivergenceError`] if an update produces invalid parameters.
    fn advance(&mut self, limit: Work) -> Result<(), DivergenceError>;

    /// Returns the total work so far.
    fn get_work(&self) -> Work;

    /// Returns the total simulated time, in the chain's time unit.
    fn get_simulated_time(&self) -> f64;

    /// Returns the current estimate, a probability vector.
    fn estimate(&self) -> Array1<f64>;

    /// Returns the number of tours truncated before absorption; `None` for methods without tours.
    fn get_truncated_tour_count(&self) -> Option<u64> {
        None
    }
}

impl<E: Estimator + ?Sized> Estimator for Box<E> {
    fn advance(&mut self, limit: Work) -> Result<(), DivergenceError> {
        E::advance(self, limit)
    }

    fn get_work(&self) -> Work {
        E::get_work(self)
    }

    fn get_simulated_time(&self) -> f64 {
        E::get_simulated_time(self)
    }

    fn estimate(&self) -> Array1<f64> {
        E::estimate(self)
    }

    fn get_truncated_tour_count(&self) -> Option<u64> {
        E::get_truncated_tour_count(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn validate_weights(weights: [f64; 3]) -> Result<(), SetupError> {
        validate_distribution(ArrayView1::from(&weights), 3)
    }

    #[test]
    fn invalid_weight_error_reports_its_index() {
        for value in [-1.0, f64::INFINITY, f64::NAN] {
            let result = validate_weights([0.5, 0.5, value]);
            assert!(matches!(result, Err(SetupError::InvalidValue { index: 2, .. })), "{result:?}");
        }
        assert_eq!(validate_weights([0.0, 2.0, 1.0]), Ok(()));
    }

    #[test]
    fn invalid_sum_is_not_attributed_to_first_weight() {
        assert_eq!(validate_weights([0.0; 3]), Err(SetupError::InvalidSum { sum: 0.0 }));
        assert_eq!(
            validate_weights([0.5, f64::MAX, f64::MAX]),
            Err(SetupError::InvalidSum { sum: f64::INFINITY })
        );
    }
}
