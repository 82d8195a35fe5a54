//! Absorbing Markov chains, and the types shared by all methods for their quasi-stationary
//! distribution (QSD).
//!
//! A [`Chain`] enumerates the surviving states. In discrete time its sub-stochastic matrix is `K`,
//! and the QSD is the distribution with `αK = λα`; its decay rate is `1 − λ`. In continuous time
//! `αQ = −decay · α`. In both cases the decay rate is `α · exits`, and the mean time to absorption
//! from the QSD is its reciprocal.
//!
//! ```
//! use qsd_core::{Chain, PowerOptions, Stop, Time, power_method};
//!
//! // Two states that swap at rate 1; the first is absorbed at rate 1.5.
//! let chain = Chain::from_moves(Time::Continuous, [(0, 1, 1.0), (1, 0, 1.0)], vec![1.5, 0.0])?;
//! let solution = power_method(&chain, None, &PowerOptions::default())?;
//! assert_eq!(solution.stop, Stop::Converged);
//! assert!((solution.decay_rate.to_f64() - 0.5).abs() < 1e-10);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | task | entry point |
//! |---|---|
//! | build a chain from a matrix | [`Chain::from_substochastic`], [`Chain::from_generator`] |
//! | evaluate `K_α` and `β = αK_α` | [`Kernel::with_regeneration`] |
//! | find classes and periods | [`CommunicatingClasses`], [`Reachability`] |
//! | average independent runs of an [`Estimator`] | [`run_replicates`] |
//! | define a chain by simulation | [`Process`], [`Arrivals`] |

mod arrivals;
mod bit_string;
mod callbacks;
mod chain;
mod chain_process;
mod classes;
mod critic;
mod estimator;
mod kernel;
mod observed_process;
mod power;
mod process;
mod random;
mod reachability;
mod reachable_chain;
mod replicates;
mod solution;
mod sparse;
mod step_schedule;
mod sum_tree;
mod time;
mod transition_sampler;
mod wide;

pub use arrivals::{Arrivals, OutgoingWeights};
pub use bit_string::BitString;
pub use callbacks::RunCallbacks;
pub use chain::{Chain, ChainError, bound_sum_rounding_error};
pub use chain_process::ChainProcess;
pub use classes::CommunicatingClasses;
pub use critic::Critic;
pub use estimator::{DivergenceError, Estimator, SetupError, Work, validate_distribution};
pub use kernel::{ColumnScan, Kernel, RegeneratedKernel};
pub use observed_process::ObservedProcess;
pub use power::{PowerOptions, power_method};
pub use process::{Fate, Process, simulate_for_duration};
pub use random::{DEFAULT_SEED, Random, stream};
pub use reachability::{NoQsdError, Reachability};
pub use reachable_chain::ReachableChain;
pub use replicates::{Replicate, ReplicateOptions, ReplicatedEstimate, run_replicates};
pub use solution::{DEFAULT_TOLERANCE, Solution, Stop};
pub use sparse::{MAX_STATES, SparseMatrix, SparseMatrixBuilder};
pub use step_schedule::{StepSchedule, StepScheduleError};
pub use sum_tree::SumTree;
pub use time::Time;
pub use transition_sampler::TransitionSampler;
pub use wide::Wide;
pub use {ndarray, rand};
