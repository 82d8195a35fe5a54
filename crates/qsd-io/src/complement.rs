//! Evaluation of the cell `C`, the value that gives its source state the required sum.

use qsd_core::bound_sum_rounding_error;

use crate::entry::Entry;
use crate::error::{ReadError, ReadErrorKind};
use crate::labels::Labels;
use crate::options::{Entries, Orientation};

/// A complement within this fraction of the rounding allowance of a sum is zero.
const ZERO_ALLOWANCE_FRACTION: f64 = 0.25;

/// The position of a complement cell.
pub(crate) struct Complement {
    pub(crate) row: u32,
    pub(crate) column: u32,
    /// The cell's address; without one, an error is located by its state.
    pub(crate) address: Option<String>,
}

/// The properties of a matrix that determine its complements.
pub(crate) struct ComplementRule<'a> {
    pub(crate) entries: Option<Entries>,
    pub(crate) orientation: Orientation,
    pub(crate) state_count: usize,
    pub(crate) labels: &'a Labels,
}

impl ComplementRule<'_> {
    /// Returns the entry for each of `complements`, given all the other entries in `chunks`.
    pub(crate) fn evaluate_complements(
        &self,
        complements: Vec<Complement>,
        chunks: &[Vec<Entry>],
    ) -> Result<Vec<Entry>, ReadError> {
        if complements.is_empty() {
            return Ok(Vec::new());
        }
        let mut sums = vec![0.0; self.state_count];
        for entry in chunks.iter().flatten() {
            sums[entry.get_source_state(self.orientation)] += entry.value;
        }
        let mut has_complement = vec![false; self.state_count];
        let mut evaluated = Vec::new();
        for Complement { row, column, address } in complements {
            let mut entry = Entry { row, column, value: 0.0 };
            let state = entry.get_source_state(self.orientation);
            let label = self.labels.get(state);
            let value = if has_complement[state] {
                Err(ReadErrorKind::DuplicateComplement(label.to_string()))
            } else {
                self.compute_complement(sums[state], row == column, &label)
            };
            entry.value = value.map_err(|kind| {
                kind.with_location(address.unwrap_or_else(|| format!("state {label}")))
            })?;
            evaluated.push(entry);
            has_complement[state] = true;
        }
        Ok(evaluated)
    }

    /// Returns the complement of the state `label`, whose other entries have this `sum`.
    fn compute_complement(
        &self,
        sum: f64,
        is_diagonal: bool,
        label: &str,
    ) -> Result<f64, ReadErrorKind> {
        let entries = self.entries.unwrap_or(Entries::Probabilities);
        if entries == Entries::Rates && is_diagonal {
            return Ok(-sum);
        }
        if matches!(entries, Entries::Rates | Entries::Counts) {
            return Err(ReadErrorKind::MisplacedComplement);
        }
        let required_sum = entries.get_required_sum();
        let complement = required_sum - sum;
        if complement.abs() <= ZERO_ALLOWANCE_FRACTION * bound_sum_rounding_error(0, required_sum) {
            Ok(0.0)
        } else if complement < 0.0 {
            Err(ReadErrorKind::NegativeComplement { state: label.to_owned(), sum })
        } else {
            Ok(complement)
        }
    }
}
