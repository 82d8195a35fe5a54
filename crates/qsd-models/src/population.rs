//! Population models: integer variables that change by fixed amounts, at state-dependent rates.

mod compilation;
mod definition;
mod derivatives;
mod distant_starts;
mod drift;
mod encoding;
mod enumeration;
mod evaluator;
mod keys;
mod model;
mod search;
mod simulation;

pub use definition::{Definition, Transition, Variable};
pub use derivatives::{DifferentiationVariable, Singularity, StructuralSteps};
pub use drift::DriftOutcome;
pub use encoding::{EncodedPopulation, EncodingError, EncodingScratch};
pub use enumeration::{AbsorbingStates, AbsorbingTransition, Enumeration};
pub use model::{MAX_VARIABLE_VALUE, Population};
pub use simulation::PopulationState;
