//! The error type of the solver and of the analyses.

use qsd_core::NoQsdError;

const BYTES_PER_GIGABYTE: f64 = 1e9;

/// The reason that a solve or an analysis has no result.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The uncertainty of the exits leaves the decay rate no significant digit.
    #[error(
        "the input's digits do not determine the decay rate: rounding of the entries leaves it \
         between {lower:.1e} and {upper:.1e}"
    )]
    UndeterminedDecayRate {
        /// The decay rate with every exit lowered.
        lower: qsd_core::Wide,
        /// The decay rate with every exit raised.
        upper: qsd_core::Wide,
    },
    /// The uncertainty of the exits leaves the times to absorption no significant digit.
    #[error(
        "the input's digits do not determine the time to absorption: rounding of the entries leaves \
         it with a relative uncertainty of {relative_error:.1e}"
    )]
    UndeterminedAbsorptionTime {
        /// The relative uncertainty of the times.
        relative_error: f64,
    },
    /// The caller cancelled the computation.
    #[error("the computation was cancelled")]
    Cancelled,
    /// The chain has no QSD from the initial state.
    #[error(transparent)]
    NoQsd(#[from] NoQsdError),
    /// The predicted memory of a class exceeds [`Options::memory_limit`](crate::Options).
    #[error(
        "solving a class of {state_count} states would need about {:.2} GB of memory, and {:.2} GB \
         is available",
        required_bytes / BYTES_PER_GIGABYTE,
        *available_bytes as f64 / BYTES_PER_GIGABYTE
    )]
    MemoryLimitExceeded {
        /// The number of states in the class.
        state_count: usize,
        /// The predicted memory.
        required_bytes: f64,
        /// The memory limit.
        available_bytes: u64,
    },
    /// The transitions of a class cannot be indexed by a `u32`.
    #[error("a class has {transition_count} transitions; the limit is {}", u32::MAX)]
    TooManyTransitions {
        /// The number of transitions within the class.
        transition_count: usize,
    },
    /// An iterative method reached its iteration limit or stalled.
    #[error("the iteration on a class of {state_count} states did not converge")]
    NotConverged {
        /// The number of states in the class.
        state_count: usize,
    },
    /// The predicted time of a transient distribution exceeds the limit on one query.
    #[error(
        "the transient distribution needs {}; the limit is {limit_seconds} s",
        format_required_time(*estimated_seconds)
    )]
    TimeLimitExceeded {
        /// The predicted time of the query up to the refused step, if there is a prediction.
        estimated_seconds: Option<f64>,
        /// The limit on one query.
        limit_seconds: f64,
    },
    /// The initial state is absorbing, so the chain has no decay rate from it.
    #[error("start must be a surviving state, but state {start} is absorbing")]
    AbsorbingStart {
        /// The index of the initial state.
        start: usize,
    },
    /// The decay rate is not differentiable, because several classes attain it.
    #[error("several classes have the same decay rate, so the decay rate has no derivative")]
    DegenerateDecayRate,
    /// Rounding errors dominate the derivatives of the decay rate.
    #[error(
        "rounding gives the elasticities an error of {elasticity_error:.1e}; the limit is \
         {max_error}. The chain is ill conditioned, or has more than {max_metastable_sets} \
         metastable sets"
    )]
    InaccurateDerivatives {
        /// The estimated largest error of an elasticity.
        elasticity_error: f64,
        /// The largest error that is accepted.
        max_error: f64,
        /// The largest number of metastable sets that the method resolves.
        max_metastable_sets: usize,
    },
}

fn format_required_time(estimated_seconds: Option<f64>) -> String {
    match estimated_seconds.filter(|seconds| seconds.is_finite()) {
        Some(seconds) => format!("about {seconds:.1e} s"),
        None => "more time than is allowed".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_limit_message_reports_estimate_and_limit() {
        let format_message = |estimated_seconds| {
            Error::TimeLimitExceeded { estimated_seconds, limit_seconds: 300.0 }.to_string()
        };
        assert_eq!(
            format_message(Some(12_345.0)),
            "the transient distribution needs about 1.2e4 s; the limit is 300 s"
        );
        for estimated_seconds in [None, Some(f64::INFINITY)] {
            assert_eq!(
                format_message(estimated_seconds),
                "the transient distribution needs more time than is allowed; the limit is 300 s"
            );
        }
    }
}
