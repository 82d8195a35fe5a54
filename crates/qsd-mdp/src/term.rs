//! One term of a policy's value, in representations that preserve the differences between states.
//!
//! Actions are compared through differences of values. In a metastable set the values may be 1e50
//! and their differences 1, so each term is also held relative to nearby constants, and every
//! difference is taken from the representation in which it has the least error.

use crate::tracked_value::TrackedValue;

/// A term minus a constant that depends only on each state's group.
#[derive(Debug, Default)]
pub(crate) struct GroupedValues {
    /// The group of each state. Empty if all states form one group.
    pub(crate) groups: Vec<u32>,
    /// The term minus its group's constant, in each state. Empty if the term is constant within
    /// each group.
    pub(crate) offsets: Vec<TrackedValue>,
}

/// The discounted value, the gain, the bias, or the term after the bias.
#[derive(Debug)]
pub(crate) struct Term {
    pub(crate) values: Vec<TrackedValue>,
    /// `b` in the equation `M values = b`.
    pub(crate) source: Vec<TrackedValue>,
    /// Whether the immediate cost belongs to this term.
    pub(crate) includes_cost: bool,
    /// The representation by groups, which a discounted value does not have.
    pub(crate) grouped: Option<GroupedValues>,
    /// For each reference state, the term minus its value there.
    pub(crate) relative_values: Vec<Vec<TrackedValue>>,
}

impl Term {
    /// Returns whether the term is exactly equal in all states.
    pub(crate) fn is_constant(&self) -> bool {
        self.grouped
            .as_ref()
            .is_some_and(|grouped| grouped.groups.is_empty() && grouped.offsets.is_empty())
    }

    /// Returns the term at `state` minus the term at `origin`.
    #[inline]
    pub(crate) fn compute_difference(&self, state: usize, origin: usize) -> TrackedValue {
        if state == origin {
            return TrackedValue::default();
        }
        let mut best = self.values[state] - self.values[origin];
        let group_offsets = (self.grouped.as_ref())
            .filter(|grouped| grouped.groups.get(state) == grouped.groups.get(origin))
            .map(|grouped| &grouped.offsets);
        for offsets in group_offsets.into_iter().chain(&self.relative_values) {
            if offsets.is_empty() {
                return TrackedValue::default();
            }
            let difference = offsets[state] - offsets[origin];
            if difference.magnitude < best.magnitude {
                best = difference;
            }
        }
        best
    }
}
