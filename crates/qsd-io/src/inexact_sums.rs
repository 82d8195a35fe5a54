//! The states whose entries do not have the required sum, as errors and notes report them.

use std::fmt;

use crate::excerpt::{MAX_LISTED_ITEMS, format_list_prefix, format_rounded};
use crate::options::Orientation;

/// The decimal places that a sum shows beyond the leading digit of its deficit.
const DEFICIT_DIGITS: f64 = 5.0;
/// The most decimal places of a sum's mantissa; further ones are floating-point noise.
const MAX_SUM_DIGITS: f64 = 15.0;

/// A set of source states whose entries do not have the required sum.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct InexactSums {
    /// Whether the source states are the file's rows or its columns.
    pub orientation: Orientation,
    /// 1 for probabilities, 100 for percentages and 0 for a generator.
    pub required_sum: f64,
    /// The first six states.
    pub first_states: Vec<StateDeficit>,
    /// The number of states, including those beyond `first_states`.
    pub state_count: usize,
}

/// The deviation of one state's sum.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StateDeficit {
    /// The state's label.
    pub label: String,
    /// The required sum minus the actual sum; negative for an excess.
    pub deficit: f64,
}

impl InexactSums {
    /// Collects `deficits`, which are pairs of a state index and its deficit.
    pub(crate) fn new(
        orientation: Orientation,
        required_sum: f64,
        mut deficits: impl Iterator<Item = (usize, f64)>,
        get_label: impl Fn(usize) -> String,
    ) -> InexactSums {
        let first_states: Vec<StateDeficit> = deficits
            .by_ref()
            .take(MAX_LISTED_ITEMS)
            .map(|(state, deficit)| StateDeficit { label: get_label(state), deficit })
            .collect();
        let state_count = first_states.len() + deficits.count();
        InexactSums { orientation, required_sum, first_states, state_count }
    }
}

/// Formats the sum that is `deficit` below `required_sum`, with enough digits to show that deficit.
pub fn format_inexact_sum(required_sum: f64, deficit: f64) -> String {
    let leading_digits = (required_sum.max(deficit.abs()) / deficit.abs()).log10();
    let decimal_count = (DEFICIT_DIGITS + leading_digits).min(MAX_SUM_DIGITS) as usize;
    format_rounded(required_sum - deficit, decimal_count)
}

impl fmt::Display for InexactSums {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let axis = self.orientation.get_axis_name();
        let format_state = |state: &StateDeficit| {
            format!(
                "{axis} {} sums to {}",
                state.label,
                format_inexact_sum(self.required_sum, state.deficit)
            )
        };
        let listed: Vec<String> = self.first_states.iter().map(format_state).collect();
        let omitted_count = self.state_count.saturating_sub(listed.len());
        formatter.write_str(&format_list_prefix(&listed, omitted_count))
    }
}
