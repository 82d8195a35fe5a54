//! State labels: their storage, extraction from cells, comparison and validation.

mod equality;
mod escaping;
mod order;
mod validation;

use std::borrow::Cow;

pub(crate) use equality::check_source_labels;
pub use equality::{canonicalize_label, check_target_labels};
pub(crate) use equality::{fold_label, is_total_label, normalize_label};
pub use escaping::escape_formula;
pub(crate) use escaping::extract_label;
pub use order::compute_state_order;
pub(crate) use validation::validate_label;

/// The labels of a chain's states.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Labels {
    /// Consecutive integers, starting with this one.
    Numbered(usize),
    /// One name for each state.
    Named(Vec<String>),
}

impl Labels {
    /// Returns the label of `state`.
    ///
    /// # Panics
    /// If the labels are named and `state` is out of range.
    pub fn get(&self, state: usize) -> Cow<'_, str> {
        match self {
            Labels::Numbered(first_number) => Cow::Owned((first_number + state).to_string()),
            Labels::Named(names) => Cow::Borrowed(&names[state]),
        }
    }
}
