//! Absorbing Markov chains: [`Population`] models with rate expressions or closures, the
//! [`Contact`] process on a graph, and the two test chains of Cai, Lin and Zhou (2022).
//!
//! Each model can be enumerated as a [`Chain`](qsd_core::Chain), or simulated as a
//! [`Process`](qsd_core::Process).
//!
//! ```
//! use qsd_core::Time;
//! use qsd_models::{Definition, Population, Transition, Variable};
//!
//! let definition = Definition::new(Time::Continuous, "I == 0")
//!     .with_parameter("N", 100)
//!     .with_parameter("R0", 1.5)
//!     .with_variable(Variable::new("I", 10).with_max("N"))
//!     .with_transition(Transition::new("infection", [("I", "1")], "R0 * I * (N - I) / N"))
//!     .with_transition(Transition::new("recovery", [("I", "-1")], "I"));
//! let sis = Population::new(&definition)?;
//! let enumeration = sis.list(&[100], 1_000_000)?;
//! assert_eq!(enumeration.chain.states(), 100);
//! assert_eq!(enumeration.states.label(9), "I=10");
//! # Ok::<(), qsd_models::ModelError>(())
//! ```
//!
//! [`Expression::from_fn`] makes a rate from a Rust closure. A model with unbounded variables is
//! enumerated under caps, and [`Population::compute_blocked_flux`] measures their effect; the
//! example `unbounded_population` solves one in this way and by simulation.

mod contact;
mod error;
mod expression;
mod paper;
mod population;
mod spelling;
mod states;
mod weight_derivatives;

pub use contact::{
    BoundingChains, ComponentSelection, ComponentSimulation, Contact, ContactRates, ContactState,
    MAX_ENUMERATED_SITES, MAX_SITES,
};
pub use error::{ModelError, ModelErrorKind, ParameterError};
pub use expression::{Expression, SourceText, evaluate_over_range};
pub use paper::{loopy, queue};
pub use population::{
    AbsorbingStates, AbsorbingTransition, Definition, DifferentiationVariable, DriftOutcome,
    EncodedPopulation, EncodingError, EncodingScratch, Enumeration, MAX_VARIABLE_VALUE, Population,
    PopulationState, Singularity, StructuralSteps, Transition, Variable,
};
pub use spelling::find_nearest_name;
pub use states::{Marginal, States};
pub use weight_derivatives::{
    differentiate_by_infection, differentiate_by_recovery, differentiate_loopy,
    differentiate_queue, select_difference_step,
};
