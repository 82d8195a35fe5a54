//! The chain type: transitions between surviving states, and each state's exit to absorption.
//!
//! Exits are stored explicitly, so an exit of `1e-50` keeps its relative accuracy. `I − K` and `−Q`
//! are then the same matrix, `diag(outflow) − transitions`, and one solver serves both discrete
//! and continuous time.

mod from_matrix;

use ndarray::ArrayView2;

use crate::sparse::{MAX_STATES, SparseMatrix, SparseMatrixBuilder};
use crate::time::Time;

/// The factor by which [`bound_sum_rounding_error`] exceeds one machine epsilon per term. It
/// covers the rounding errors with which the terms themselves were computed.
const ROUNDING_SAFETY_FACTOR: f64 = 4.0;

/// The reason why weights do not define a chain. State indices start at 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum ChainError {
    #[error("the state count must be between 1 and {MAX_STATES}, got {states}")]
    InvalidStateCount { states: usize },
    #[error("the exit count must equal the row count {rows}, got {exits}")]
    ExitCountMismatch { rows: usize, exits: usize },
    #[error("state indices must be below {states}, got a transition from {from} to {to}")]
    StateOutOfRange { from: usize, to: usize, states: usize },
    #[error(
        "the weights of state {state} and their sum must be finite and non-negative, got {weight}"
    )]
    InvalidWeight { state: usize, weight: f64 },
    #[error("the probabilities of state {state} must sum to 1, got {sum}")]
    InvalidRowSum { state: usize, sum: f64 },
    #[error("the matrix must be square, got {row_count} rows and {column_count} columns")]
    NotSquare { row_count: usize, column_count: usize },
    #[error("entry ({row}, {column}) must be {allowed}, got {value}")]
    InvalidEntry { row: usize, column: usize, value: f64, allowed: &'static str },
    #[error("row {row} must sum to at most {limit}, got {sum}; rows are the source states")]
    RowSumAboveLimit { row: usize, sum: f64, limit: f64 },
}

/// Returns a bound on the rounding error of a sum of `term_count` terms whose magnitudes add up to
/// `scale`.
pub fn bound_sum_rounding_error(term_count: usize, scale: f64) -> f64 {
    ROUNDING_SAFETY_FACTOR * (term_count + 2) as f64 * f64::EPSILON * scale
}

/// A finite Markov chain with absorption, in discrete or continuous time.
#[derive(Clone, Debug, PartialEq)]
pub struct Chain {
    time: Time,
    /// Has no diagonal entries.
    transitions: SparseMatrix,
    exits: Vec<f64>,
    /// Empty in continuous time.
    self_loop_probabilities: Vec<f64>,
}

impl Chain {
    /// Creates a chain from the weights of its `transitions` and one exit for each state.
    ///
    /// In discrete time a diagonal entry is a self-loop probability, and its row must then sum to
    /// 1 with the exit; a row without one gets the remaining probability as its self-loop. In
    /// continuous time the diagonal is ignored.
    ///
    /// # Errors
    /// Returns [`ChainError`] if the dimensions disagree, a weight is negative or not finite, or a
    /// discrete-time row has an invalid sum.
    pub fn new(
        time: Time,
        mut transitions: SparseMatrix,
        exits: Vec<f64>,
    ) -> Result<Chain, ChainError> {
        let state_count = transitions.get_row_count();
        validate_state_count(state_count)?;
        if exits.len() != state_count {
            return Err(ChainError::ExitCountMismatch { rows: state_count, exits: exits.len() });
        }
        let mut self_loop_probabilities = Vec::new();
        let mut has_diagonal = false;
        for (state, &exit) in exits.iter().enumerate() {
            let row = RowWeights::from_row(&transitions, state, exit)?;
            has_diagonal |= row.diagonal.is_some();
            if time == Time::Discrete {
                self_loop_probabilities.push(row.compute_self_loop_probability(state)?);
            }
        }
        if has_diagonal {
            transitions.update_values(|from, to, weight| if from == to { 0.0 } else { weight });
        }
        Ok(Chain { time, transitions, exits, self_loop_probabilities })
    }

    /// Creates a chain from `(from, to, weight)` transitions in any order, and one exit for each
    /// state. The weights of repeated transitions are added.
    ///
    /// # Errors
    /// Returns [`ChainError`] if a state index is not below `exits.len()`, and as [`Chain::new`].
    pub fn from_moves(
        time: Time,
        transitions: impl IntoIterator<Item = (usize, usize, f64)>,
        exits: Vec<f64>,
    ) -> Result<Chain, ChainError> {
        let state_count = exits.len();
        let mut entries = Vec::new();
        for (from, to, weight) in transitions {
            if from.max(to) >= state_count {
                return Err(ChainError::StateOutOfRange { from, to, states: state_count });
            }
            entries.push((from as u32, to as u32, weight));
        }
        Chain::new(time, SparseMatrix::from_entries(state_count, entries.iter().copied()), exits)
    }

    /// Creates a chain from a square matrix of `transitions`, whose rows are the source states,
    /// and one exit for each state.
    ///
    /// # Errors
    /// Returns the errors of [`Chain::new`].
    pub fn from_dense(
        time: Time,
        transitions: ArrayView2<f64>,
        exits: Vec<f64>,
    ) -> Result<Chain, ChainError> {
        Chain::new(time, SparseMatrix::from_dense(transitions), exits)
    }

    /// Returns whether time is discrete or continuous.
    #[inline]
    pub fn get_time(&self) -> Time {
        self.time
    }

    /// Returns the number of states.
    #[inline]
    pub fn states(&self) -> usize {
        self.exits.len()
    }

    /// Returns the weights of the transitions between distinct states.
    #[inline]
    pub fn get_transitions(&self) -> &SparseMatrix {
        &self.transitions
    }

    /// Returns the absorption probability or rate of each state.
    #[inline]
    pub fn get_exits(&self) -> &[f64] {
        &self.exits
    }

    /// Returns the self-loop probability of `state`, which is 0 in continuous time.
    #[inline]
    pub fn stay(&self, state: usize) -> f64 {
        self.self_loop_probabilities.get(state).copied().unwrap_or(0.0)
    }

    /// Returns the total weight of leaving `state`, including its exit.
    #[inline]
    pub fn get_outflow(&self, state: usize) -> f64 {
        self.transitions.sum_row(state) + self.exits[state]
    }

    /// Returns whether `state` has neither an exit nor a transition to another state.
    pub fn is_absorbing(&self, state: usize) -> bool {
        self.exits[state] == 0.0 && self.transitions.get_row_range(state).is_empty()
    }

    /// Removes the exits and the outgoing transitions of `states`.
    pub fn make_absorbing(&mut self, states: &[usize]) {
        if states.is_empty() {
            return;
        }
        let mut is_absorbing = vec![false; self.states()];
        for &state in states {
            is_absorbing[state] = true;
            self.exits[state] = 0.0;
            if self.time == Time::Discrete {
                self.self_loop_probabilities[state] = 1.0;
            }
        }
        self.transitions
            .update_values(|from, _, weight| if is_absorbing[from] { 0.0 } else { weight });
    }

    /// Returns the chain with `absorbing_count` absorbing states appended, and its exits replaced
    /// by transitions to them.
    ///
    /// For each state with an exit, `distribute_exit(state, add_transition)` must call
    /// `add_transition(absorbing_index, weight)` for each part of the exit. `absorbing_index`
    /// counts the appended states from 0.
    pub fn with_absorbing_states(
        &self,
        absorbing_count: usize,
        mut distribute_exit: impl FnMut(usize, &mut dyn FnMut(usize, f64)),
    ) -> Chain {
        let state_count = self.states();
        let total_count = state_count + absorbing_count;
        let exit_count = self.exits.iter().filter(|&&exit| exit > 0.0).count();
        let entry_count = self.transitions.get_values().len() + exit_count;
        let mut builder = SparseMatrixBuilder::with_capacity(total_count, entry_count);
        for state in 0..state_count {
            for (to, weight) in self.transitions.iter_row(state) {
                builder.push_entry(to, weight);
            }
            if self.exits[state] > 0.0 {
                distribute_exit(state, &mut |absorbing_index, weight| {
                    builder.push_entry(state_count + absorbing_index, weight)
                });
            }
            builder.finish_row();
        }
        for _ in 0..absorbing_count {
            builder.finish_row();
        }
        let mut self_loop_probabilities = self.self_loop_probabilities.clone();
        if self.time == Time::Discrete {
            self_loop_probabilities.resize(total_count, 1.0);
        }
        Chain {
            time: self.time,
            transitions: builder.into_matrix(),
            exits: vec![0.0; total_count],
            self_loop_probabilities,
        }
    }

    /// Returns the embedded jump chain: the discrete-time chain of the changes of state.
    pub fn to_jump_chain(&self) -> Chain {
        let outflows: Vec<f64> = (0..self.states()).map(|state| self.get_outflow(state)).collect();
        let mut transitions = self.transitions.clone();
        transitions.update_values(|from, _, weight| weight / outflows[from]);
        let exits = std::iter::zip(&self.exits, &outflows)
            .map(|(&exit, &outflow)| if exit > 0.0 { exit / outflow } else { 0.0 })
            .collect();
        let self_loop_probabilities =
            outflows.iter().map(|&outflow| if outflow == 0.0 { 1.0 } else { 0.0 }).collect();
        Chain { time: Time::Discrete, transitions, exits, self_loop_probabilities }
    }

    /// Removes the states for which `is_removed` is true, and preserves the order of the others.
    /// A transition to a removed state becomes an exit.
    ///
    /// # Errors
    /// Returns [`ChainError::InvalidStateCount`] if no state remains.
    ///
    /// # Panics
    /// Panics if the length of `is_removed` is not the state count.
    pub fn remove_states(mut self, is_removed: &[bool]) -> Result<Chain, ChainError> {
        assert_eq!(is_removed.len(), self.states(), "is_removed must have one entry per state");
        if !is_removed.contains(&false) {
            return Err(ChainError::InvalidStateCount { states: 0 });
        }
        self.transitions.update_values(|from, to, weight| {
            if is_removed[to] {
                self.exits[from] += weight;
            }
            if is_removed[from] || is_removed[to] { 0.0 } else { weight }
        });
        self.transitions.remove_empty_indices(is_removed);
        for values in [&mut self.exits, &mut self.self_loop_probabilities] {
            let mut removal_flags = is_removed.iter();
            values.retain(|_| removal_flags.next() == Some(&false));
        }
        Ok(self)
    }
}

/// Checks that `state_count` is between 1 and [`MAX_STATES`].
fn validate_state_count(state_count: usize) -> Result<(), ChainError> {
    if (1..=MAX_STATES).contains(&state_count) {
        Ok(())
    } else {
        Err(ChainError::InvalidStateCount { states: state_count })
    }
}

/// Returns `weight`, which belongs to `state`, if it is finite and non-negative.
#[inline]
fn validate_weight(state: usize, weight: f64) -> Result<f64, ChainError> {
    if (0.0..f64::INFINITY).contains(&weight) {
        Ok(weight)
    } else {
        Err(ChainError::InvalidWeight { state, weight })
    }
}

/// The totals of one row of weights.
struct RowWeights {
    /// The sum of the exit and the off-diagonal weights.
    outflow: f64,
    /// The diagonal entry, which has not been validated.
    diagonal: Option<f64>,
    entry_count: usize,
}

impl RowWeights {
    /// Validates and sums `exit` and the off-diagonal weights in row `state` of `transitions`.
    #[inline]
    fn from_row(transitions: &SparseMatrix, state: usize, exit: f64) -> Result<Self, ChainError> {
        let state_count = transitions.get_row_count();
        let mut outflow = validate_weight(state, exit)?;
        let mut diagonal = None;
        for (to, weight) in transitions.iter_row(state) {
            if to >= state_count {
                return Err(ChainError::StateOutOfRange { from: state, to, states: state_count });
            } else if to == state {
                diagonal = Some(weight);
            } else {
                outflow += validate_weight(state, weight)?;
            }
        }
        validate_weight(state, outflow)?;
        Ok(RowWeights { outflow, diagonal, entry_count: transitions.get_row_range(state).len() })
    }

    /// Returns the self-loop probability of `state`, interpreting the weights as probabilities.
    #[inline]
    fn compute_self_loop_probability(&self, state: usize) -> Result<f64, ChainError> {
        let diagonal = validate_weight(state, self.diagonal.unwrap_or(0.0))?;
        let sum = self.outflow + diagonal;
        if (sum - 1.0).abs() <= bound_sum_rounding_error(self.entry_count, 1.0) {
            Ok(diagonal)
        } else if diagonal > 0.0 || sum > 1.0 {
            Err(ChainError::InvalidRowSum { state, sum })
        } else {
            Ok(1.0 - self.outflow)
        }
    }
}
