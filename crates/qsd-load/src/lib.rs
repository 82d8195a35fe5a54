//! Models in their users' terms: chains and decision processes with labels, TOML definitions, and
//! stored distributions, with the readers of each. Nothing here chooses or runs a method.
//!
//! Errors keep their location: a TOML error underlines its span in the [`Document`].
//!
//! ```
//! use qsd_load::{Document, LoadOptions, ModelDefinition, ModelTable};
//!
//! let document = Document::new("loopy.toml", "[loopy]\nepsilon = 0.25");
//! let options = LoadOptions { set: vec![("epsilon".into(), 0.5.into())], ..Default::default() };
//! let resolved = ModelTable::from_document(&document)?.resolve_model(&document, None, &options)?;
//! assert!(matches!(resolved.definition, ModelDefinition::Loopy { epsilon: 0.5 }));
//! # Ok::<(), qsd_load::LoadError>(())
//! ```

mod cost_table;
mod decision;
mod definition;
mod diagnostic;
mod document;
mod error;
mod listed;
mod model_table;
mod options;
mod overrides;
mod policy_error;
mod sequence;
mod state_list;
mod state_names;
mod trained_distribution;

pub use cost_table::read_cost_table;
pub use decision::{
    ActionTransition, ChoiceName, DecisionModel, GivenPolicy, MisspelledState, NamedPolicy,
    NamedPolicyEntry, ObjectiveName, ValueKind,
};
pub use definition::{GraphDefinition, ModelDefinition, ResolvedModel};
pub use diagnostic::{Bound, ModelDiagnostic};
pub use document::{Document, read_file_within_limit};
pub use error::{LoadError, UnknownName};
pub use listed::Listed;
pub use model_table::ModelTable;
pub use options::{LoadOptions, ParameterValue};
pub use overrides::resolve_contact_rates;
pub use policy_error::PolicyError;
pub use sequence::Sequence;
pub use state_list::StateList;
pub use state_names::StateNames;
pub use trained_distribution::{StateSpace, TrainedDistribution};
