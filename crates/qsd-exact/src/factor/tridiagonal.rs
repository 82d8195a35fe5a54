//! The elimination of a birth–death chain: a linear-time recurrence that stores one number per
//! state.

use qsd_core::{SparseMatrix, Wide};

use super::matrix::{Breakdown, PivotRule, ShiftedMatrix, Side};

/// Returns whether every state has a transition to each adjacent state, and no other.
///
/// Entry `2i` is then the transition from `i` to `i + 1`, and entry `2i + 1` is its reverse.
pub(super) fn is_tridiagonal(transitions: &SparseMatrix) -> bool {
    let state_count = transitions.get_row_count();
    let targets = transitions.get_column_indices();
    let has_expected_target = |(entry_index, &target): (usize, &u32)| {
        target as usize == entry_index / 2 + usize::from(entry_index.is_multiple_of(2))
    };
    targets.len() == 2 * (state_count - 1)
        && targets.iter().enumerate().all(has_expected_target)
        && (1..state_count).all(|state| transitions.get_row_range(state).start == 2 * state - 1)
}

/// Returns the reciprocals of the pivots of `matrix`.
pub(super) fn compute_inverse_pivots(matrix: ShiftedMatrix) -> Result<Vec<Wide>, Breakdown> {
    let state_count = matrix.exits.len();
    let up_offset = usize::from(matrix.is_transposed());
    let down_offset = up_offset ^ 1;
    let mut inverse_pivots = Vec::with_capacity(state_count);
    // The contribution of the eliminated states to the next state's exit or diagonal entry.
    let mut contribution = Wide::ZERO;
    for state in 0..state_count {
        let get_weight = |offset: usize| {
            if state + 1 < state_count {
                matrix.get_weight::<Wide>(2 * state + offset)
            } else {
                Wide::ZERO
            }
        };
        let up_weight = get_weight(up_offset);
        let down_weight = get_weight(down_offset);
        let exit_or_diagonal = matrix.compute_exit_or_diagonal(state) + contribution;
        let (pivot, propagated_entry) = match matrix.get_pivot_rule() {
            PivotRule::RowSum => (up_weight + exit_or_diagonal, exit_or_diagonal),
            PivotRule::Diagonal => (exit_or_diagonal, -up_weight),
        };
        if !pivot.is_positive() {
            return Err(Breakdown);
        }
        inverse_pivots.push(pivot.recip());
        contribution = down_weight * propagated_entry / pivot;
    }
    Ok(inverse_pivots)
}

/// Solves `solution · matrix = rhs` or `matrix · solution = rhs`, given the matrix's
/// `inverse_pivots`.
pub(super) fn solve_system(
    matrix: ShiftedMatrix,
    inverse_pivots: &[Wide],
    side: Side,
    rhs: &[Wide],
    solution: &mut [Wide],
) {
    let forward_offset = usize::from(matrix.is_transposed() != (side == Side::Right));
    let backward_offset = forward_offset ^ 1;
    let last_state = rhs.len() - 1;
    let mut value = rhs[0] * inverse_pivots[0];
    for state in 0..last_state {
        solution[state] = value;
        let weight = matrix.get_weight::<Wide>(2 * state + forward_offset);
        value = (rhs[state + 1] + value * weight) * inverse_pivots[state + 1];
    }
    solution[last_state] = value;
    for state in (0..last_state).rev() {
        let weight = matrix.get_weight::<Wide>(2 * state + backward_offset);
        value = solution[state] + value * (weight * inverse_pivots[state]);
        solution[state] = value;
    }
}
