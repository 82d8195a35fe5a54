//! Quasi-stationary distributions: a model and a request in, a typed result out.
//!
//! [`solve()`] finds a [`Model`]'s QSD, [`analyze`] its classes and absorption times, and
//! [`decide`] the best policy of a [`DecisionModel`]. [`sweep()`] solves over a grid of parameters.
//! Each takes a serde request, and has a `_with_context` form that takes a [`Context`] for
//! progress, cancellation and limits. Each result is an [`Outcome`], which the crate `qsd-report`
//! writes.
//!
//! A model comes from a file, a [`Chain`], a `Population`, [any `Process`](Model::from_process), or
//! any implementation of [`ModelKind`].
//!
//! ```
//! use qsd::{LoadOptions, Model, SolveOptions, solve};
//!
//! let sis = r#"
//!     time = "continuous"
//!     absorbed_when = "I == 0"
//!     parameters = { N = 2000, R0 = 6 }
//!     variables.I = { start = 10, max = "N" }
//!     transitions = [
//!         { change = { I = 1 }, rate = "R0 * I * (N - I) / N" },
//!         { change = { I = -1 }, rate = "I" },
//!     ]
//! "#;
//! let answer = solve(Model::from_toml(sis, &LoadOptions::default())?, &SolveOptions::default())?;
//! assert_eq!(format!("{:.2e}", answer.solution.decay_rate), "2.47e-831");
//! assert_eq!(answer.marginals[0].1.mean.round(), 1666.0);
//! # Ok::<(), qsd::Error>(())
//! ```

mod accuracy;
mod analysis;
mod answer;
mod cache;
mod context;
mod decision;
mod diagnostic;
mod enumeration;
mod error;
mod kinds;
mod loading;
mod memory;
mod method;
mod model;
mod model_kind;
mod options;
mod outcome;
mod ranges;
mod solve;
mod solvers;
mod source;
mod sweep;

pub use accuracy::{Accuracy, IntervalKind};
pub use analysis::{
    Analysis, AnalyzeOptions, ParameterSensitivity, Sensitivity, WeightSensitivity, analyze,
    analyze_with_context,
};
pub use answer::{Answer, Detail, StandardErrors};
pub use cache::SolveCache;
pub use context::{Context, ProgressCallback};
pub use decision::{
    AppliedMethod, Decision, DecisionMethod, DecisionOptions, decide, decide_with_context,
};
pub use diagnostic::{
    DecisionDiagnostic, Diagnostic, Discrepancy, ReferenceVariable, SolveDiagnostic,
    SweepDiagnostic,
};
pub use enumeration::{EnumeratedModel, EnumerationPurpose, EnumerationRequest};
pub use error::{Capability, Error};
pub use loading::ModelInput;
pub use method::{FamilyName, Method, MethodName};
pub use model::Model;
pub use model_kind::{Differentiator, ModelKind, Parameter, Simulator};
pub use options::{SolveOptions, values};
pub use outcome::{Outcome, Timings};
pub use qsd_core::{Chain, DEFAULT_SEED, Solution, Stop, Time, Wide};
pub use qsd_exact::AnalysisDiagnostic;
pub use qsd_load::{
    Bound, DecisionModel, Document, GivenPolicy, Listed, LoadError, LoadOptions, ModelDiagnostic,
    ModelTable, ObjectiveName, ParameterValue, Sequence, StateList, StateNames, StateSpace,
    TrainedDistribution, ValueKind,
};
pub use qsd_sweep::{Grid, PointStatus, Shard, VariedParameter};
pub use solve::{solve, solve_with_context};
pub use solvers::particles::simulate_process;
pub use source::ModelSource;
pub use sweep::{Point, Sweep, SweepOptions, sweep, sweep_with_context};
pub use {qsd_core, qsd_exact, qsd_io, qsd_load, qsd_mdp, qsd_models, qsd_rl, qsd_sa, qsd_sweep};
