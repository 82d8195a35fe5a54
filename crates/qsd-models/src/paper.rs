//! The two test chains of Cai, Lin and Zhou (2022), section 4.

use qsd_core::{Chain, SparseMatrixBuilder, Time};

use crate::error::{ParameterError, validate_parameter};

/// Returns the loopy chain: three states, each of which is absorbed with probability `epsilon` and
/// otherwise jumps to a uniformly sampled state. Its QSD is uniform and its decay rate is
/// `epsilon`.
///
/// # Errors
/// Returns an error unless `epsilon` is between 0 and 1.
pub fn loopy(epsilon: f64) -> Result<Chain, ParameterError> {
    validate_parameter((0.0..=1.0).contains(&epsilon), "epsilon", "between 0 and 1", epsilon)?;
    let probability = (1.0 - epsilon) / 3.0;
    let transitions =
        (0..3).flat_map(|source| (0..3).map(move |target| (source, target, probability)));
    Ok(Chain::from_moves(Time::Discrete, transitions, vec![epsilon; 3])?)
}

/// Returns the jump chain of the M/M/1/N queue, which is absorbed when it becomes empty.
///
/// `rho` holds the load `ρ` at each of the lengths `1..N`. The length increases with probability
/// `ρ / (1 + ρ)` and otherwise decreases. At length `N` it always decreases.
///
/// # Errors
/// Returns an error if an entry of `rho` is negative or not finite.
pub fn queue(rho: &[f64]) -> Result<Chain, ParameterError> {
    let state_count = rho.len() + 1;
    let mut transitions = SparseMatrixBuilder::with_capacity(state_count, 2 * state_count);
    let mut exits = vec![0.0; state_count];
    for (state, load) in rho.iter().copied().chain([0.0]).enumerate() {
        let is_valid = (0.0..f64::INFINITY).contains(&load);
        validate_parameter(is_valid, "rho", "finite and not negative", load)?;
        let departure_probability = 1.0 / (1.0 + load);
        if state == 0 {
            exits[state] = departure_probability;
        } else {
            transitions.push_entry(state - 1, departure_probability);
        }
        transitions.push_entry(state + 1, load / (1.0 + load));
        transitions.finish_row();
    }
    Ok(Chain::new(Time::Discrete, transitions.into_matrix(), exits)?)
}
