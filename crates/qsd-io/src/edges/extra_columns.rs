//! Checks that an edge list's unused columns can be ignored without changing the chain.

use std::hash::{DefaultHasher, Hash, Hasher};

use csv::StringRecord;
use hashbrown::HashMap;

use crate::columns::Header;
use crate::entry::Entry;
use crate::error::ReadErrorKind;
use crate::excerpt::truncate_text;
use crate::labels::Labels;

/// Headers of the row numbers that R and pandas write.
const ROW_INDEX_KEYS: [&str; 6] = ["", "x", "1", "index", "unnamed0", "rowname"];
/// Words in the header of a column that selects one of several chains.
const GROUP_WORDS: [&str; 17] = [
    "model",
    "strategy",
    "scenario",
    "arm",
    "group",
    "cohort",
    "treatment",
    "policy",
    "sex",
    "gender",
    "stratum",
    "strata",
    "age",
    "year",
    "period",
    "cycle",
    "season",
];
/// Headers of the unit of a value, or of the time that a probability covers.
const UNIT_KEYS: [&str; 11] = [
    "unit",
    "units",
    "timeunit",
    "per",
    "scale",
    "interval",
    "timeinterval",
    "timeframe",
    "timestep",
    "dt",
    "cyclelength",
];
/// Words in the header of a column by which counts may have to be divided.
const DENOMINATOR_WORDS: [&str; 10] = [
    "exposure",
    "risk",
    "time",
    "duration",
    "years",
    "months",
    "days",
    "followup",
    "follow",
    "denominator",
];

/// The rows within which an unused column must be constant.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Scope {
    /// Rows with the same source and target.
    Transition,
    /// Rows with the same source.
    Source,
    /// All rows.
    File,
}

/// A column without a role.
#[derive(Clone, Debug)]
struct ExtraColumn {
    index: usize,
    header: Header,
    scope: Scope,
}

impl ExtraColumn {
    /// Returns the column at `index`; `None` if its `header` denotes row numbers.
    fn new(index: usize, header: &Header) -> Option<ExtraColumn> {
        if header.has_any_key(&ROW_INDEX_KEYS) {
            return None;
        }
        let scope = if header.has_any_key(&UNIT_KEYS) {
            Scope::File
        } else if header.has_any_word(&GROUP_WORDS) {
            Scope::Source
        } else {
            Scope::Transition
        };
        Some(ExtraColumn { index, header: header.clone(), scope })
    }

    fn hash_cell(&self, cells: &StringRecord) -> u64 {
        let mut hasher = DefaultHasher::new();
        cells.get(self.index).unwrap_or("").trim().hash(&mut hasher);
        hasher.finish()
    }
}

/// The columns of an edge list that have no role.
#[derive(Clone, Debug, Default)]
pub(super) struct ExtraColumns {
    columns: Vec<ExtraColumn>,
    /// The `column_map` that ignores these columns, which errors suggest.
    complete_column_map: Vec<(String, String)>,
}

impl ExtraColumns {
    /// Returns the columns at `indices` among `headers`, except any of row numbers.
    pub(super) fn new(
        headers: &[Header],
        indices: &[usize],
        complete_column_map: Vec<(String, String)>,
    ) -> ExtraColumns {
        let columns = indices.iter().filter_map(|&index| ExtraColumn::new(index, &headers[index]));
        ExtraColumns { columns: columns.collect(), complete_column_map }
    }

    /// Iterates over the hash of each extra column's cell in `cells`.
    #[inline]
    pub(super) fn iter_cell_hashes(&self, cells: &StringRecord) -> impl Iterator<Item = u64> {
        self.columns.iter().map(|column| column.hash_cell(cells))
    }

    /// Rejects a column whose header suggests a measure of time by which counts are divided.
    pub(super) fn check_no_denominator(&self) -> Result<(), ReadErrorKind> {
        for column in &self.columns {
            if column.header.has_any_word(&DENOMINATOR_WORDS) {
                return Err(ReadErrorKind::UninterpretedColumn {
                    column: truncate_text(&column.header.text),
                    column_map: self.complete_column_map.clone(),
                });
            }
        }
        Ok(())
    }

    /// Rejects a column that varies within its scope. `cell_hashes` has the result of
    /// [`ExtraColumns::iter_cell_hashes`] for each transition in `chunks`.
    pub(super) fn check_cells(
        &self,
        chunks: &[Vec<Entry>],
        cell_hashes: &[u64],
        labels: &Labels,
    ) -> Result<(), ReadErrorKind> {
        // A group column is the likeliest cause, so the widest scopes are reported first.
        let mut columns: Vec<_> = self.columns.iter().enumerate().collect();
        columns.sort_by_key(|(_, column)| column.scope == Scope::Transition);
        for (offset, column) in columns {
            let hashes = cell_hashes.iter().skip(offset).step_by(self.columns.len());
            let mut first_hashes = HashMap::new();
            for (transition, hash) in chunks.iter().flatten().zip(hashes) {
                let key = match column.scope {
                    Scope::Transition => (transition.row, transition.column),
                    Scope::Source => (transition.row, 0),
                    Scope::File => (0, 0),
                };
                if *first_hashes.entry(key).or_insert(hash) != hash {
                    let source_label = labels.get(transition.row as usize);
                    return Err(self.create_variation_error(column, &source_label));
                }
            }
        }
        Ok(())
    }

    /// Returns the error for `column`, which varies in a row with `source_label`.
    fn create_variation_error(&self, column: &ExtraColumn, source_label: &str) -> ReadErrorKind {
        let header = truncate_text(&column.header.text);
        let column_map = self.complete_column_map.clone();
        if column.scope == Scope::File {
            return ReadErrorKind::InconsistentUnits { column: header, column_map };
        }
        let state = truncate_text(source_label);
        ReadErrorKind::DistinguishingColumn { column: header, state, column_map }
    }
}
