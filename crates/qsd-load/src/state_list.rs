//! A set of states in a diagnostic or an error.

use std::fmt;

use qsd_io::{MAX_LISTED_ITEMS, format_list_prefix};

/// The labels of the first few states of a set, and the size of the whole set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateList {
    /// The first labels.
    pub labels: Vec<String>,
    /// The number of states in the set.
    pub state_count: usize,
}

impl StateList {
    /// Returns the list of `states`. `get_label` is called only for those that are shown.
    pub fn new<L: Into<String>>(
        states: impl IntoIterator<Item = usize>,
        get_label: impl Fn(usize) -> L,
    ) -> StateList {
        let mut states = states.into_iter();
        let shown_states = states.by_ref().take(MAX_LISTED_ITEMS);
        let labels: Vec<String> = shown_states.map(|state| get_label(state).into()).collect();
        StateList { state_count: labels.len() + states.count(), labels }
    }
}

impl fmt::Display for StateList {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let quoted: Vec<String> = self.labels.iter().map(|label| format!("`{label}`")).collect();
        formatter.write_str(&format_list_prefix(&quoted, self.state_count - quoted.len()))
    }
}
