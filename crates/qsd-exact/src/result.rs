//! The result of [`solve`](crate::solve).

use std::ops::AddAssign;

use ndarray::Array1;
use qsd_core::{Solution, Wide};

use crate::options::Solver;

/// The result of [`solve`](crate::solve).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExactSolution {
    /// The QSD and its decay rate.
    pub solution: Solution,
    /// The right eigenvector, if [`Options::compute_right_vector`](crate::Options) is set: each
    /// initial state's relative probability of long-term survival, scaled to a maximum of 1. It is
    /// zero on unreachable states.
    pub right_vector: Option<Array1<Wide>>,
    /// The spectral gap.
    pub gap: Gap,
    /// The effect of the communicating classes on the QSD.
    pub structure: ClassStructure,
    /// [`Solver::Iterative`] if Gauss–Seidel iteration solved a dominant class, and otherwise
    /// [`Solver::Direct`].
    pub solver: Solver,
    /// The number of operations of each kind.
    pub operation_counts: OperationCounts,
}

/// The spectral gap between the QSD and the next slowest mode: `|λ₁| − |λ₂|` in discrete time, and
/// the difference of real parts in continuous time. The conditioned distribution converges on
/// about the time scale `1 / gap`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gap {
    /// The gap to within a few percent.
    Estimate(Wide),
    /// A heuristic lower bound from the convergence rate of inverse iteration.
    LowerBound(Wide),
    /// The class was solved iteratively, or the search for the slowest mode exceeded its time
    /// limit.
    Unknown,
    /// There is no other eigenvalue.
    Infinite,
}

impl Gap {
    /// Returns the gap of the union of two spectra whose gaps are `self` and `other`.
    pub(crate) fn select_smaller(self, other: Gap) -> Gap {
        match (self, other) {
            (Gap::Infinite, gap) | (gap, Gap::Infinite) => gap,
            (Gap::Unknown, _) | (_, Gap::Unknown) => Gap::Unknown,
            (
                Gap::Estimate(value) | Gap::LowerBound(value),
                Gap::Estimate(other_value) | Gap::LowerBound(other_value),
            ) => {
                if value <= other_value {
                    self
                } else {
                    other
                }
            }
        }
    }
}

/// The effect of the communicating classes on the QSD.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClassStructure {
    /// The number of classes that are reachable from the initial distribution.
    pub class_count: usize,
    /// The number of states that are not reachable from the initial distribution.
    pub unreachable_state_count: usize,
    /// On a reducible chain, the states of each class that attains the decay rate.
    pub dominant_classes: Vec<Vec<usize>>,
    /// Whether another reachable initial state gives a different QSD.
    pub depends_on_start: bool,
    /// The period of the conditioned distribution. If it exceeds 1, that distribution generally
    /// cycles instead of converging, and the QSD is the fixed point of the cycle.
    pub period: usize,
}

/// The number of operations of each kind in a solve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OperationCounts {
    /// The number of LU factorizations of a class.
    pub factorization_count: usize,
    /// The number of pairs of triangular solves.
    pub solve_count: usize,
    /// The number of symmetric Gauss–Seidel iterations.
    pub gauss_seidel_iteration_count: usize,
}

impl AddAssign for OperationCounts {
    fn add_assign(&mut self, other: OperationCounts) {
        self.factorization_count += other.factorization_count;
        self.solve_count += other.solve_count;
        self.gauss_seidel_iteration_count += other.gauss_seidel_iteration_count;
    }
}
