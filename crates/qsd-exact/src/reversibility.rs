//! Detection of detailed balance, which implies that a class has only real eigenvalues.

use qsd_core::{SparseMatrix, Wide};

/// The fluxes along a transition and its reverse may differ by this fraction. The imaginary parts
/// that such an imbalance allows are negligible relative to the real parts.
const BALANCE_TOLERANCE: f64 = 1e-10;

/// Returns whether the states that are reached from `first_state` through states that satisfy
/// `is_member` are in detailed balance with some positive measure.
pub(crate) fn is_reversible(
    transitions: &SparseMatrix,
    first_state: usize,
    is_member: impl Fn(usize) -> bool,
) -> bool {
    let mut measure = vec![Wide::ZERO; transitions.get_row_count()];
    measure[first_state] = Wide::ONE;
    let mut pending_states = vec![first_state];
    while let Some(state) = pending_states.pop() {
        for (next, weight) in transitions.iter_row(state).filter(|&(next, _)| is_member(next)) {
            let reverse_weight = transitions.get_entry(next, state);
            if reverse_weight == 0.0 {
                return false;
            }
            let balanced_mass = measure[state] * weight / reverse_weight.into();
            if measure[next].is_zero() {
                measure[next] = balanced_mass;
                pending_states.push(next);
            } else if balanced_mass.relative_error(measure[next]) > BALANCE_TOLERANCE {
                return false;
            }
        }
    }
    true
}
