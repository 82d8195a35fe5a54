//! Quasi-stationary distributions in which every probability, and the decay rate, has a small
//! *relative* error, however small its value.
//!
//! A metastable chain's decay rate is far below the rounding error of its matrix's diagonal, so
//! general eigensolvers return no correct digit. [`solve`] avoids subtraction: it factors the chain
//! by the elimination of Grassmann, Taksar and Heyman and runs inverse iteration. If the factors
//! would be too large, it runs Gauss–Seidel iteration on the balance equations. [`Analysis`] uses
//! the same methods for absorption times, transient distributions and expected costs.
//!
//! ```
//! use qsd_exact::{Options, solve};
//!
//! let chain = qsd_models::queue(&[1.25; 499])?;
//! let exact = solve(&chain, &Options::default())?;
//! assert_eq!(format!("{:.9e}", exact.solution.decay_rate), "8.768665528e-51");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod analysis;
mod arnoldi;
mod chain_solver;
mod class;
mod cost_model;
mod direct;
mod eigenpair;
mod error;
mod exit_uncertainty;
mod factor;
mod gap;
mod gauss_seidel;
mod inverse;
mod options;
mod order;
mod parallel;
mod plan_cache;
mod resolvent;
mod result;
mod reversibility;
mod solver_selection;
mod summary;
mod surviving_states;

pub use analysis::{
    Analysis, FirstPassage, Lifetime, MAX_EXACT_SETTLING_STEPS, SETTLING_DISTANCE, Sensitivities,
    SurvivalHistory, TimePoint, TransientDistribution, compute_first_passage,
    compute_first_passage_distribution, compute_sensitivities,
};
pub use chain_solver::{solve, solve_with_cache};
pub use error::Error;
pub use exit_uncertainty::{estimate_time_uncertainty, widen_solution};
pub use options::{GapMode, Options, Solver};
pub use plan_cache::PlanCache;
pub use resolvent::Resolvent;
pub use result::{ClassStructure, ExactSolution, Gap, OperationCounts};
pub use summary::{
    AnalysisDiagnostic, ChainSummary, Costs, Hitting, Snapshot, SummaryRequest, summarize_chain,
};
