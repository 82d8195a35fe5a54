//! Every machine-dependent timing constant of the crate, and the time limits that apply to them.
//!
//! The crate never reads a clock. It predicts run times from operation counts and the rough unit
//! costs below, so a result depends on neither the machine nor its load.
//!
//! The predictions are used in two ways:
//! - They are compared with each other to select the cheaper method. There only ratios matter.
//! - They are compared with the absolute limits in the second half of this file. Scaling all unit
//!   costs by one factor therefore changes which methods run and which requests are refused.

// Unit costs of elimination.

/// The throughput of dense frontal elimination, in floating-point operations per second.
pub(crate) const FLOPS_PER_SECOND: f64 = 5e10;
/// Assembling and storing one entry of the multifrontal factors.
pub(crate) const FACTOR_SECONDS_PER_ENTRY: f64 = 5e-9;
/// Reading one entry of the multifrontal factors in a pair of triangular solves.
pub(crate) const SOLVE_SECONDS_PER_ENTRY: f64 = 5e-10;
/// Gathering, scaling and scattering one state's value in a pair of triangular solves.
pub(crate) const SOLVE_SECONDS_PER_STATE: f64 = 2e-8;
/// Eliminating one state of a birth–death chain.
pub(crate) const TRIDIAGONAL_FACTOR_SECONDS_PER_STATE: f64 = 3e-8;
/// Substituting forward and backward for one state of a birth–death chain.
pub(crate) const TRIDIAGONAL_SOLVE_SECONDS_PER_STATE: f64 = 1.5e-8;
/// The cost of minimum-degree ordering per transition, in floating-point operations of elimination.
pub(crate) const MINIMUM_DEGREE_FLOPS_PER_TRANSITION: f64 = 8000.0;

// Unit costs of iterative methods.

/// One transition in one symmetric Gauss–Seidel iteration.
pub(crate) const GAUSS_SEIDEL_SECONDS_PER_TRANSITION: f64 = 7e-10;
/// One state in one symmetric Gauss–Seidel iteration, with its Anderson acceleration.
pub(crate) const GAUSS_SEIDEL_SECONDS_PER_STATE: f64 = 5e-9;
/// One state in one Arnoldi step of the spectral gap, excluding the solve.
pub(crate) const ARNOLDI_SECONDS_PER_STATE: f64 = 4e-8;
/// The dense eigensolver, per cubed state count.
pub(crate) const DENSE_EIGENSOLVER_SECONDS_PER_CUBED_STATE: f64 = 3e-9;
/// One matrix entry in one step of the propagator that searches for the slowest mode.
pub(crate) const PROPAGATOR_STEP_SECONDS_PER_ENTRY: f64 = 1e-9;

// Unit costs of resolvents and transient distributions.

/// One state in a resolvent's pass over the classes, excluding the solves.
pub(crate) const RESOLVENT_SECONDS_PER_STATE: f64 = 1e-8;
/// One transition in a resolvent's pass over the classes, excluding the solves.
pub(crate) const RESOLVENT_SECONDS_PER_TRANSITION: f64 = 1e-9;
/// One matrix entry in one time step in `Wide` arithmetic.
pub(crate) const WIDE_STEP_SECONDS_PER_ENTRY: f64 = 2.5e-9;
/// The cost of one state in a time step, in matrix entries.
pub(crate) const STEP_ENTRIES_PER_STATE: usize = 3;
/// The ratio of the cost of a time step in `Wide` to that of one in `f64`.
pub(crate) const F64_STEP_SPEEDUP: f64 = 3.0;
/// The cost of one iterative linear solve, in `Wide` time steps.
pub(crate) const ITERATIVE_SOLVE_STEPS: f64 = 200.0;
/// Building one entry of the first dense matrix of repeated squaring.
pub(crate) const SQUARING_SETUP_SECONDS_PER_ENTRY: f64 = 3e-6;
/// One multiply-add in squaring a dense matrix.
pub(crate) const SQUARING_SECONDS_PER_MULTIPLY_ADD: f64 = 4e-10;
/// Processing one entry of a squared matrix, excluding the multiply-adds.
pub(crate) const SQUARING_SECONDS_PER_ENTRY: f64 = 2e-8;
/// Applying the stored squares to a distribution, per entry of one matrix.
pub(crate) const SQUARING_APPLY_SECONDS_PER_ENTRY: f64 = 1e-7;

// Absolute limits on the choice between elimination and Gauss–Seidel iteration.

/// Elimination is preferred up to this predicted time if the spectral gap is skipped.
pub(crate) const ELIMINATION_ALLOWANCE_SECONDS: f64 = 0.005;
/// Elimination is preferred up to this predicted time if the gap is computed where cheap.
pub(crate) const ELIMINATION_ALLOWANCE_SECONDS_FOR_CHEAP_GAP: f64 = 0.1;
/// Elimination is preferred up to this predicted time if the gap is always computed.
pub(crate) const ELIMINATION_ALLOWANCE_SECONDS_FOR_GAP: f64 = 60.0;
/// Elimination is preferred up to this predicted time if its factors serve many linear solves.
pub(crate) const ELIMINATION_ALLOWANCE_SECONDS_FOR_REPEATED_SOLVES: f64 = 0.2;
/// A small class may be iterated on for this long, although that is many times its predicted time.
pub(crate) const GAUSS_SEIDEL_ALLOWANCE_SECONDS: f64 = 10.0;

// Absolute limits on the spectral gap.

/// The longest predicted time of a spectral gap that counts as cheap.
pub(crate) const MAX_CHEAP_GAP_SECONDS: f64 = 0.5;
/// The limit on the search for an oscillating slowest mode if the gap is computed where cheap.
pub(crate) const MAX_CHEAP_MODE_SEARCH_SECONDS: f64 = 0.1;
/// The limit on the search for an oscillating slowest mode if the gap is always computed.
pub(crate) const MAX_MODE_SEARCH_SECONDS: f64 = 120.0;

// Absolute limits on transient distributions.

/// The limit on the predicted time of one query.
pub(crate) const QUERY_TIME_LIMIT_SECONDS: f64 = 300.0;
/// An exact method is used up to this predicted time if the whole distribution is requested.
pub(crate) const EXACT_DISTRIBUTION_ALLOWANCE_SECONDS: f64 = 2.0;
/// An exact method is used up to this predicted time if only the survival probability is requested.
pub(crate) const EXACT_SURVIVAL_ALLOWANCE_SECONDS: f64 = 0.02;
/// An exact method is used up to this predicted time if a low-accuracy distribution suffices.
pub(crate) const EXACT_COARSE_ALLOWANCE_SECONDS: f64 = 0.002;
/// An exact method is preferred to a modal expansion of a quantile up to this predicted time.
pub(crate) const EXACT_QUANTILE_ALLOWANCE_SECONDS: f64 = 0.01;
/// A stride is searched for once an exact method would bring a query to this predicted time.
pub(crate) const MIN_STRIDE_SECONDS: f64 = 1.0;
/// The limit on the search for a stride.
pub(crate) const MAX_STRIDE_SEARCH_SECONDS: f64 = 2.0;
/// A chain counts as large if one scale of the fine oscillation filter takes longer than this.
pub(crate) const MAX_FINE_SCALE_SECONDS: f64 = 0.02;
