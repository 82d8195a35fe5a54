//! The Collatz–Wielandt bounds on `θ − σ` from one solve.

use qsd_core::Wide;

use crate::eigenpair::RateBounds;
use crate::parallel::{CHUNK_SIZE, map_chunks};

/// The fraction by which a new shift stays below the lower bound, so that the shifted chain keeps
/// an exit.
pub(super) const SHIFT_MARGIN: f64 = 1e-12;

/// The range of the ratios of a right-hand side to its solution, which contains `θ − σ`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bracket {
    pub(super) bounds: RateBounds,
    rhs_sum: Wide,
    solution_sum: Wide,
}

impl Bracket {
    /// Returns the bracket of `rhs` and `solution`. It does not modify `solution`, which is mutable
    /// only so that it can be split into parallel chunks.
    pub(super) fn new(rhs: &[Wide], solution: &mut [Wide]) -> Bracket {
        let chunk_brackets = map_chunks(solution, CHUNK_SIZE, |offset, chunk| {
            chunk
                .iter()
                .zip(&rhs[offset..])
                .map(|(&solution, &rhs)| Bracket::from_entry(rhs, solution))
                .reduce(Bracket::merge_with)
        });
        chunk_brackets
            .into_iter()
            .flatten()
            .reduce(Bracket::merge_with)
            .expect("a class has a state")
    }

    #[inline(always)]
    fn from_entry(rhs: Wide, solution: Wide) -> Bracket {
        let ratio = rhs / solution;
        let bounds = RateBounds { lower: ratio, upper: ratio };
        Bracket { bounds, rhs_sum: rhs, solution_sum: solution }
    }

    #[inline(always)]
    fn merge_with(self, other: Bracket) -> Bracket {
        Bracket {
            bounds: RateBounds {
                lower: self.bounds.lower.min(other.bounds.lower),
                upper: self.bounds.upper.max(other.bounds.upper),
            },
            rhs_sum: self.rhs_sum + other.rhs_sum,
            solution_sum: self.solution_sum + other.solution_sum,
        }
    }

    /// Returns the distance between the two vectors in Hilbert's projective metric.
    pub(super) fn compute_width(&self) -> f64 {
        (self.bounds.upper / self.bounds.lower).ln()
    }

    /// Returns the estimate of `θ − σ`.
    pub(super) fn estimate_shifted_rate(&self) -> Wide {
        self.rhs_sum / self.solution_sum
    }

    /// Returns the largest increase of `σ` that keeps it safely below `θ`.
    pub(super) fn compute_safe_increment(&self) -> Wide {
        self.bounds.lower * (1.0 - SHIFT_MARGIN)
    }
}
