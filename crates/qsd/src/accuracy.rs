//! What is known about the error of a reported quantity.

use qsd_core::Wide;

/// What is known about the error of one quantity.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Accuracy {
    /// The true value is proved to lie in this interval.
    Bounded {
        /// The lower bound.
        lower: Wide,
        /// The upper bound.
        upper: Wide,
    },
    /// The value is a random estimate.
    Statistical {
        /// Its standard error, where the method estimates one for this quantity.
        standard_error: Option<f64>,
    },
    /// The error is estimated from the method's convergence, without a proof.
    Heuristic {
        /// The estimated relative error.
        relative_error: f64,
    },
    /// Nothing is known about the error, or the quantity has no estimate.
    Unknown,
}

impl Accuracy {
    /// Returns a heuristic accuracy, or an unknown one if there is no `relative_error`.
    pub fn from_relative_error(relative_error: Option<f64>) -> Accuracy {
        relative_error
            .map_or(Accuracy::Unknown, |relative_error| Accuracy::Heuristic { relative_error })
    }
}

/// What an interval around a quantity means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum IntervalKind {
    /// It is proved to hold the true value.
    Bounded,
    /// It is a 95% confidence interval.
    Statistical,
    /// It comes from an estimate of the error.
    Heuristic,
}
