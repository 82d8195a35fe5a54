//! Each command as one serde value, and its execution: check the files, load, compute, write.

mod chain;
mod common;
mod decision;
mod sweep;

pub use chain::{AnalyzeRequest, SolveRequest, convert_model};
pub use common::{CommonOptions, Execution, MAX_THREADS, Request};
pub use decision::{DecisionInput, DecisionRequest};
pub use sweep::SweepRequest;
