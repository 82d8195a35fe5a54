//! References to source states in errors and notes.

use crate::error::{ReadError, ReadErrorKind};
use crate::inexact_sums::InexactSums;
use crate::labels::Labels;
use crate::options::Orientation;

/// The labels of the source states, and whether the file has them as rows or as columns.
#[derive(Clone, Copy)]
pub(super) struct SourceStates<'a> {
    pub(super) labels: &'a Labels,
    pub(super) orientation: Orientation,
}

impl SourceStates<'_> {
    pub(super) fn get_label(self, state: usize) -> String {
        self.labels.get(state).into_owned()
    }

    /// Returns the error `kind` at the row or column of `state`.
    pub(super) fn locate_error(self, kind: ReadErrorKind, state: usize) -> ReadError {
        let axis = self.orientation.get_axis_name();
        kind.with_location(format_args!("{axis} {}", self.labels.get(state)))
    }

    /// Labels `deficits`, which are pairs of a state and its deficit from `required_sum`.
    pub(super) fn collect_sums(
        self,
        required_sum: f64,
        deficits: impl Iterator<Item = (usize, f64)>,
    ) -> InexactSums {
        InexactSums::new(self.orientation, required_sum, deficits, |state| self.get_label(state))
    }
}
