//! Interpretation of a square matrix as a Markov chain. Every format goes through these steps:
//!
//! 1. Transpose the matrix if its columns are the source states.
//! 2. Remove negative entries that are rounding errors (`validation`).
//! 3. Determine whether the entries are probabilities, percentages, rates or counts (`entries`).
//! 4. Normalise counts. For the other kinds:
//!    1. classify each row by its sum (`row_sums`);
//!    2. unless a repair is requested, reject invalid or ambiguous sums (`validation`), and take
//!       the deficits that are absorption as exits (`exits`);
//!    3. repair every other inexact sum (`repair`);
//!    4. convert percentages to probabilities.
//! 5. Build the chain.

mod entries;
mod exits;
mod repair;
mod row_sums;
mod source_states;
mod validation;

use qsd_core::{Chain, ChainError, SparseMatrix, Time};

use self::entries::infer_entries_from_diagonal;
pub(crate) use self::entries::infer_entries_from_sums;
use self::exits::{Exits, derive_exits};
use self::repair::repair_rows;
use self::row_sums::{RowSums, SumRule};
use self::source_states::SourceStates;
use self::validation::{SumValidator, remove_negative_rounding};
use crate::error::{ReadError, ReadErrorKind};
use crate::labels::Labels;
use crate::note::ReadNote;
use crate::options::{Entries, Orientation, ReadOptions};
use crate::raw_matrix::RawMatrix;

/// A chain as a file defines it, including its absorbing states.
#[derive(Clone, Debug)]
pub struct LabelledChain {
    /// The chain. Only a state whose row has a deficit has a non-zero exit.
    pub chain: Chain,
    /// The labels of its states.
    pub labels: Labels,
    /// The initial state, if the file marks one.
    pub initial_state: Option<usize>,
    /// For each state, the absolute error that the rounding of the file's numbers leaves in its
    /// absorption rate or probability; empty if the file determines these exactly.
    pub exit_uncertainty: Vec<f64>,
    /// How the file was interpreted, followed by anything that was skipped or repaired.
    pub notes: Vec<ReadNote>,
}

/// Converts `raw_matrix` to a chain.
pub(crate) fn interpret_matrix(
    raw_matrix: RawMatrix,
    options: &ReadOptions,
) -> Result<LabelledChain, ReadError> {
    let is_table = raw_matrix.is_table();
    let RawMatrix { input, mut matrix, labels, initial_state, precision, mut notes, .. } =
        raw_matrix;
    let stated_entries = raw_matrix.stated_entries.or(options.entries);
    let orientation = options.get_orientation();
    let states = SourceStates { labels: &labels, orientation };

    if orientation == Orientation::Columns {
        matrix = matrix.to_transposed();
    }
    remove_negative_rounding(&mut matrix, states)?;
    let entries = infer_entries_from_diagonal(&matrix, stated_entries, states)?;
    let state_count = matrix.get_row_count();
    notes.insert(0, ReadNote::Interpretation { input, entries, orientation, state_count });

    let exits = if entries == Entries::Counts {
        normalize_counts(&mut matrix, states)?;
        Exits::from_zeros(state_count)
    } else {
        let rule = SumRule::new(entries, stated_entries, precision, options);
        let sums = rule.classify_rows(&matrix, raw_matrix.omits_absorbing_rows);
        let validator = SumValidator { matrix: &matrix, states, rule: &rule, sums: &sums, options };
        let mut exits = select_exits(&validator, is_table)?;
        notes.extend(repair_other_rows(&mut matrix, &rule, &sums, &exits, states, options)?);
        if exits.has_positive_exit() {
            notes.push(ReadNote::DeficitsAsExits { orientation, required_sum: rule.required_sum });
        }
        if entries == Entries::Percent {
            convert_percentages(&mut matrix, &mut exits);
        }
        exits
    };

    let chain = build_chain(entries, matrix, exits.values, states)?;
    Ok(LabelledChain { chain, labels, initial_state, exit_uncertainty: exits.uncertainty, notes })
}

/// Divides each row of `matrix` by its sum.
fn normalize_counts(matrix: &mut SparseMatrix, states: SourceStates) -> Result<(), ReadError> {
    let totals: Vec<f64> = (0..matrix.get_row_count()).map(|row| matrix.sum_row(row)).collect();
    if let Some(row) = totals.iter().position(|total| !total.is_finite()) {
        return Err(states.locate_error(ReadErrorKind::SumOverflow, row));
    }
    matrix.update_values(|row, _, count| count / totals[row]);
    Ok(())
}

/// Validates the sums and returns the deficits that are absorption. If a repair is requested, every
/// sum is accepted and there are no exits.
fn select_exits(validator: &SumValidator, is_table: bool) -> Result<Exits, ReadErrorKind> {
    if validator.options.repair.is_some() {
        return Ok(Exits::from_zeros(validator.matrix.get_row_count()));
    }
    validator.check_percentages()?;
    validator.check_orientation(is_table)?;
    validator.check_zero_diagonal()?;
    validator.check_sums()?;
    let exits = derive_exits(validator.matrix, validator.rule, validator.sums);
    if exits.has_positive_exit() {
        validator.check_rounded_deficits()?;
    }
    Ok(exits)
}

/// Repairs the rows that have an inexact sum and no exit. Returns a note if there are any.
fn repair_other_rows(
    matrix: &mut SparseMatrix,
    rule: &SumRule,
    sums: &RowSums,
    exits: &Exits,
    states: SourceStates,
    options: &ReadOptions,
) -> Result<Option<ReadNote>, ReadErrorKind> {
    let deficits = sums.iter_deficits().filter(|&(row, _)| exits.values[row] == 0.0);
    let inexact_sums = states.collect_sums(rule.required_sum, deficits.clone());
    if inexact_sums.state_count == 0 {
        return Ok(None);
    }
    let repair = options.repair.unwrap_or(rule.get_default_repair());
    repair_rows(matrix, deficits.map(|(row, _)| row), rule, repair, states)?;
    Ok(Some(ReadNote::RepairedSums { repair, sums: inexact_sums }))
}

fn convert_percentages(matrix: &mut SparseMatrix, exits: &mut Exits) {
    let unit = Entries::Percent.get_required_sum();
    matrix.update_values(|_, _, percentage| percentage / unit);
    for percentage in exits.values.iter_mut().chain(&mut exits.uncertainty) {
        *percentage /= unit;
    }
}

fn build_chain(
    entries: Entries,
    matrix: SparseMatrix,
    exits: Vec<f64>,
    states: SourceStates,
) -> Result<Chain, ReadError> {
    let time = if entries == Entries::Rates { Time::Continuous } else { Time::Discrete };
    Chain::new(time, matrix, exits).map_err(|error| match error {
        // Every single entry has been validated, so only a sum can be invalid.
        ChainError::InvalidWeight { state, .. } => {
            states.locate_error(ReadErrorKind::SumOverflow, state)
        }
        other => ReadErrorKind::from_malformed_file("matrix", other).into(),
    })
}
