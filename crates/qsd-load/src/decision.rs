//! Decision processes and policies with named states and actions, from tables, TOML and arrays.

mod arrays;
mod builder;
mod columns;
mod document;
mod file;
mod given_policy;
mod model;
mod table;

pub use arrays::ActionTransition;
pub use given_policy::{GivenPolicy, NamedPolicyEntry};
pub use model::{
    ChoiceName, DecisionModel, MisspelledState, NamedPolicy, ObjectiveName, ValueKind,
};
