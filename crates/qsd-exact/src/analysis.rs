//! The analysis of an arbitrary chain: absorption probabilities and times, transient
//! distributions, first passage, costs and sensitivities.
//!
//! *Absorption* is taking an exit or entering an absorbing state. A closed class of several states
//! is never absorbed, so an absorption time can be infinite.

mod absorption;
mod evolution;
mod history;
mod lifetime;
mod modes;
mod passage;
mod quantile;
mod sensitivity;
mod time;
mod transient;
mod vectors;

pub use absorption::Analysis;
pub use evolution::TransientDistribution;
pub use history::{MAX_EXACT_SETTLING_STEPS, SETTLING_DISTANCE, SurvivalHistory, TimePoint};
pub use lifetime::Lifetime;
pub use passage::{FirstPassage, compute_first_passage, compute_first_passage_distribution};
pub use sensitivity::{Sensitivities, compute_sensitivities};
