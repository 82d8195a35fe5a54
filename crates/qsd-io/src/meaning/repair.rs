//! Correction of rows that do not have the required sum.

use qsd_core::{SparseMatrix, bound_sum_rounding_error};

use super::row_sums::SumRule;
use super::source_states::SourceStates;
use crate::error::ReadErrorKind;
use crate::options::Repair;

/// The factors by which one row's entries are multiplied.
#[derive(Clone, Copy)]
struct RowScaling {
    off_diagonal: f64,
    /// A diagonal of zero is recomputed by [`qsd_core::Chain::new`].
    diagonal: f64,
}

/// Applies `repair` to the given `rows` of `matrix`.
pub(super) fn repair_rows(
    matrix: &mut SparseMatrix,
    rows: impl Iterator<Item = usize>,
    rule: &SumRule,
    repair: Repair,
    states: SourceStates,
) -> Result<(), ReadErrorKind> {
    let identity = RowScaling { off_diagonal: 1.0, diagonal: 1.0 };
    let mut scalings = vec![identity; matrix.get_row_count()];
    for row in rows {
        let off_diagonal = matrix.iter_row(row).filter(|&(column, _)| column != row);
        let sum: f64 = off_diagonal.map(|(_, value)| value).sum();
        scalings[row] =
            compute_scaling(rule, repair, matrix.get_entry(row, row), sum).ok_or_else(|| {
                ReadErrorKind::RepairFailed { repair, state: states.get_label(row), sum }
            })?;
    }
    matrix.update_values(|row, column, value| {
        value * if row == column { scalings[row].diagonal } else { scalings[row].off_diagonal }
    });
    Ok(())
}

/// Returns the scaling that repairs a row; `None` if `repair` cannot give it the required sum.
fn compute_scaling(
    rule: &SumRule,
    repair: Repair,
    diagonal: f64,
    off_diagonal_sum: f64,
) -> Option<RowScaling> {
    let required_sum = rule.required_sum;
    match repair {
        Repair::Diagonal => {
            let max_sum = required_sum + bound_sum_rounding_error(1, required_sum);
            let is_repairable = rule.is_generator() || off_diagonal_sum <= max_sum;
            is_repairable.then_some(RowScaling { off_diagonal: 1.0, diagonal: 0.0 })
        }
        Repair::Rescale if rule.is_generator() => {
            let is_repairable = diagonal < 0.0 && off_diagonal_sum > 0.0;
            let factor = -diagonal / off_diagonal_sum;
            is_repairable.then_some(RowScaling { off_diagonal: factor, diagonal: 0.0 })
        }
        Repair::Rescale => {
            let factor = required_sum / (off_diagonal_sum + diagonal);
            Some(RowScaling { off_diagonal: factor, diagonal: factor })
        }
    }
}
