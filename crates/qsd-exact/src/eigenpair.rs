//! The eigenvector and eigenvalue that inverse iteration and Gauss–Seidel iteration return.

use qsd_core::Wide;

use crate::parallel::{CHUNK_SIZE, map_chunks};

/// An interval that contains a decay rate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RateBounds {
    pub(crate) lower: Wide,
    pub(crate) upper: Wide,
}

impl RateBounds {
    /// Returns the interval that contains only `rate`.
    pub(crate) fn from_exact_rate(rate: Wide) -> RateBounds {
        RateBounds { lower: rate, upper: rate }
    }

    /// Returns the interval with `offset` added to both bounds.
    pub(crate) fn add_offset(self, offset: Wide) -> RateBounds {
        RateBounds { lower: self.lower + offset, upper: self.upper + offset }
    }

    /// Returns the interval with each bound moved outwards by the fraction `relative_error`.
    pub(crate) fn widen_by_error(self, relative_error: f64) -> RateBounds {
        RateBounds {
            lower: self.lower * (1.0 - relative_error),
            upper: self.upper * (1.0 + relative_error),
        }
    }
}

/// The smallest eigenvalue `θ` of `M`, with its left or right eigenvector.
#[derive(Clone, Debug)]
pub(crate) struct Eigenpair {
    /// The eigenvector, which sums to 1.
    pub(crate) vector: Vec<Wide>,
    pub(crate) decay_rate: Wide,
    pub(crate) decay_rate_bounds: RateBounds,
    /// The relative error from stopping the iteration, which excludes rounding errors.
    pub(crate) error: f64,
    /// Whether the iteration reached its tolerance or the level of rounding errors.
    pub(crate) converged: bool,
    /// The gap that the convergence rate implies. It tends to be an underestimate.
    pub(crate) gap_bound: Option<Wide>,
    /// Whether that rate was measured during steady convergence, so that the bound is about tight.
    pub(crate) is_gap_bound_tight: bool,
}

impl Eigenpair {
    /// Returns the eigenpair of the eigenvalue zero, given an exact multiple `vector` of its
    /// vector.
    pub(crate) fn from_null_vector(mut vector: Vec<Wide>) -> Eigenpair {
        normalize_vector(&mut vector);
        Eigenpair {
            vector,
            decay_rate: Wide::ZERO,
            decay_rate_bounds: RateBounds::from_exact_rate(Wide::ZERO),
            error: 0.0,
            converged: true,
            gap_bound: None,
            is_gap_bound_tight: false,
        }
    }
}

/// Scales `vector` to sum to 1.
pub(crate) fn normalize_vector(vector: &mut [Wide]) {
    let chunk_sums = map_chunks(vector, CHUNK_SIZE, |_, chunk| chunk.iter().copied().sum::<Wide>());
    let sum: Wide = chunk_sums.into_iter().sum();
    map_chunks(vector, CHUNK_SIZE, |_, chunk| {
        for value in chunk {
            *value /= sum;
        }
    });
}
