//! The settings of [`solve`](crate::solve), which the analyses share.

use qsd_core::DEFAULT_TOLERANCE;

/// The default of [`Options::memory_limit`]: 16 GiB.
const DEFAULT_MEMORY_LIMIT: u64 = 16 << 30;

/// The method that solves each communicating class.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Solver {
    /// The method that is predicted to be faster and to fit in memory. Elimination is the fallback
    /// if Gauss–Seidel iteration does not converge.
    Auto,
    /// Elimination and inverse iteration.
    Direct,
    /// Accelerated Gauss–Seidel iteration, with aggregation over metastable sets.
    Iterative,
}

/// When to compute the spectral gap, which costs up to a few times as much as the QSD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapMode {
    /// Report only the lower bound that the convergence rate of inverse iteration implies.
    Skip,
    /// Compute the gap if its predicted time is under about a second.
    IfCheap,
    /// Compute the gap of every class that is solved by elimination.
    Always,
}

/// Settings of [`solve`](crate::solve).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// The target relative error of every probability and of the decay rate.
    pub tolerance: f64,
    /// The initial state; `None` is the uniform distribution. It affects only reducible chains.
    pub start: Option<usize>,
    /// The method that solves each communicating class.
    pub solver: Solver,
    /// Whether to compute the right eigenvector too.
    pub compute_right_vector: bool,
    /// When to compute the spectral gap.
    pub gap_mode: GapMode,
    /// The limit on the predicted memory of one class, in bytes. The default is 16 GiB.
    pub memory_limit: u64,
    /// Whether to return [`Error::MemoryLimitExceeded`](crate::Error::MemoryLimitExceeded) instead
    /// of falling back to a method that needs less memory. A successful result is then the same as
    /// with any larger `memory_limit`.
    pub disable_fallback: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            tolerance: DEFAULT_TOLERANCE,
            start: None,
            solver: Solver::Auto,
            compute_right_vector: false,
            gap_mode: GapMode::Skip,
            memory_limit: DEFAULT_MEMORY_LIMIT,
            disable_fallback: false,
        }
    }
}
