//! Enumeration of a population model as a chain, and the effect of its caps.
//!
//! The states are sorted by key, so the targets of each transition are sorted too. One cursor for
//! each transition then finds their indices, without a hash table.

use ndarray::ArrayView1;
use qsd_core::{Chain, SparseMatrixBuilder, Wide, bound_sum_rounding_error};

use super::evaluator::{TransitionEvaluator, TransitionOutcome};
use super::keys::KeySpace;
use super::model::Population;
use super::search::find_reachable_states;
use crate::error::ModelError;
use crate::states::States;

/// The most entries reserved for each row. A model with more transitions often disables most.
const MAX_RESERVED_ENTRIES_PER_ROW: usize = 8;

/// The reachable states of a model, in lexicographic order, and the chain on them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Enumeration {
    /// The chain, whose exits are the absorptions.
    pub chain: Chain,
    /// The values of the variables in each state.
    pub states: States,
    /// The index of the start state.
    pub start_index: usize,
    /// The greatest allowed value of each variable: the lesser of its cap and its `max`.
    pub caps: Vec<i32>,
    /// For each variable, the states in which its cap blocks a transition.
    pub capped_states: Vec<Vec<u32>>,
    /// For each variable, the states in which its `min` blocks a transition.
    pub floored_states: Vec<Vec<u32>>,
    /// The targets of the exits.
    pub absorbing_states: AbsorbingStates,
}

/// The states that satisfy the absorbing condition and are targets of an [`Enumeration`]'s exits.
#[derive(Clone, Debug)]
pub struct AbsorbingStates {
    /// The states, in lexicographic order.
    pub states: States,
    /// The transitions to them, sorted by source.
    pub transitions: Vec<AbsorbingTransition>,
}

/// A transition from an enumerated state to an absorbing state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AbsorbingTransition {
    /// An index into [`Enumeration::states`].
    pub source: usize,
    /// An index into [`AbsorbingStates::states`].
    pub target: usize,
    /// The rate or probability.
    pub weight: f64,
}

impl Population {
    /// Enumerates the states that are reachable with each variable at most its entry in `caps`
    /// and at most its `max`. A transition beyond those bounds is blocked, unless it is absorbing.
    ///
    /// # Errors
    /// Returns an error if `caps` does not have one entry for each variable, between its start and
    /// [`MAX_VARIABLE_VALUE`](crate::MAX_VARIABLE_VALUE); if there are more than `max_states`
    /// states; or if a weight or the absorbing condition is invalid in a reachable state.
    pub fn list(&self, caps: &[i32], max_states: usize) -> Result<Enumeration, ModelError> {
        let key_space = KeySpace::new(self, caps)?;
        let states = find_reachable_states(self, &key_space, max_states)?;
        let enumeration = build_enumeration(self, &key_space, states)?;
        Ok(enumeration.expect("the search finds every target if the weights are deterministic"))
    }

    /// Returns the result of [`list`](Self::list) without its search, or `None` unless this model
    /// has the same states and the same sparsity pattern as `previous`.
    pub fn reuse_enumeration(&self, caps: &[i32], previous: &Enumeration) -> Option<Enumeration> {
        let states = &previous.states;
        if states.get_variable_names() != self.variable_names
            || states.get_values(previous.start_index) != self.start_state
        {
            return None;
        }
        let key_space = KeySpace::new(self, caps).ok()?;
        let mut evaluator = TransitionEvaluator::new(self, key_space.caps.clone());
        let is_surviving = |state: &[i32]| {
            self.is_within_caps(state, &key_space.caps)
                && matches!(evaluator.is_absorbed(self, state), Ok(false))
        };
        if !states.iter().all(is_surviving) {
            return None;
        }
        let enumeration = build_enumeration(self, &key_space, states.clone()).ok()??;
        let matrix = enumeration.chain.get_transitions();
        let previous_matrix = previous.chain.get_transitions();
        let has_same_pattern = matrix.get_column_indices() == previous_matrix.get_column_indices()
            && (0..matrix.get_row_count())
                .all(|row| matrix.get_row_range(row) == previous_matrix.get_row_range(row));
        has_same_pattern.then_some(enumeration)
    }

    /// Returns, for each variable, the rate (in discrete time, the probability for each step) at
    /// which its cap blocks transitions under `distribution`, such as the QSD of `enumeration`.
    ///
    /// The truncation of an unbounded variable is negligible if its flux is much less than the
    /// decay rate. That does not exclude another metastable set far beyond the caps, which
    /// [`probe_drift`](Self::probe_drift) detects. A transition that exceeds several caps is
    /// counted for the first of those variables.
    ///
    /// # Errors
    /// Returns an error if a weight or the absorbing condition is invalid in an enumerated state,
    /// which is possible only if `enumeration` is from another model.
    ///
    /// # Panics
    /// Panics unless `distribution` has one entry for each state of `enumeration`.
    pub fn compute_blocked_flux(
        &self,
        enumeration: &Enumeration,
        distribution: ArrayView1<Wide>,
    ) -> Result<Vec<Wide>, ModelError> {
        assert_eq!(
            distribution.len(),
            enumeration.states.get_state_count(),
            "distribution must have one entry for each state"
        );
        let mut evaluator = TransitionEvaluator::new(self, enumeration.caps.clone());
        let mut fluxes = vec![Wide::ZERO; enumeration.caps.len()];
        let mut blocked_transitions = Vec::new();
        for (capped_variable, states) in enumeration.capped_states.iter().enumerate() {
            for &state in states {
                let collect_blocked = |transition, outcome| {
                    if let TransitionOutcome::AboveCap { variable } = outcome
                        && variable == capped_variable
                    {
                        blocked_transitions.push(transition);
                    }
                };
                let values = enumeration.states.get_values(state as usize);
                evaluator.visit_transitions(self, values, |_| true, collect_blocked)?;
                for transition in blocked_transitions.drain(..) {
                    // The weight of a blocked transition is not validated, and may be infinite.
                    let weight = evaluator.get_weight(self, transition).min(f64::MAX);
                    fluxes[capped_variable] += distribution[state as usize] * weight;
                }
            }
        }
        Ok(fluxes)
    }
}

/// An absorbing transition whose target has no index yet.
struct Absorption {
    source: usize,
    /// An index into the model's transitions.
    transition: usize,
    weight: f64,
}

/// The state of the construction of a chain, one row at a time in key order.
struct ChainBuilder<'a> {
    model: &'a Population,
    key_changes: &'a [i128],
    /// The key of each state.
    keys: Vec<i128>,
    evaluator: TransitionEvaluator,
    /// The transitions in order of their key change, which is the order of their targets.
    sorted_transitions: Vec<usize>,
    /// For each transition, the index of the first state whose key is at least its last target's.
    cursors: Vec<usize>,
    /// The weight of each internal transition in the current row, and zero for the others.
    row_weights: Vec<f64>,
    matrix: SparseMatrixBuilder,
    exits: Vec<f64>,
    absorptions: Vec<Absorption>,
    capped_states: Vec<Vec<u32>>,
    floored_states: Vec<Vec<u32>>,
}

impl<'a> ChainBuilder<'a> {
    fn new(model: &'a Population, key_space: &'a KeySpace, states: &States) -> ChainBuilder<'a> {
        let state_count = states.get_state_count();
        let transition_count = model.transitions.len();
        let mut sorted_transitions: Vec<usize> = (0..transition_count).collect();
        sorted_transitions.sort_by_key(|&transition| key_space.key_changes[transition]);
        let entry_capacity = state_count * transition_count.min(MAX_RESERVED_ENTRIES_PER_ROW);
        ChainBuilder {
            model,
            key_changes: &key_space.key_changes,
            keys: states.iter().map(|state| key_space.compute_key(model, state)).collect(),
            evaluator: TransitionEvaluator::new(model, key_space.caps.clone()),
            sorted_transitions,
            cursors: vec![0; transition_count],
            row_weights: vec![0.0; transition_count],
            matrix: SparseMatrixBuilder::with_capacity(state_count, entry_capacity),
            exits: vec![0.0; state_count],
            absorptions: Vec::new(),
            capped_states: vec![Vec::new(); key_space.caps.len()],
            floored_states: vec![Vec::new(); key_space.caps.len()],
        }
    }

    /// Evaluates the transitions of `state`, which has `values`, and advances their cursors.
    #[inline]
    fn evaluate_row(&mut self, state: usize, values: &[i32]) -> Result<(), ModelError> {
        let keys = &self.keys[..];
        let key = keys[state];
        let seek_target = |transition: usize| {
            let target_key = key + self.key_changes[transition];
            let cursor = &mut self.cursors[transition];
            while *cursor + 1 < keys.len() && keys[*cursor] < target_key {
                *cursor += 1;
            }
            keys[*cursor] == target_key
        };
        let first_absorption = self.absorptions.len();
        let record_outcome = |transition: usize, outcome| match outcome {
            TransitionOutcome::Internal { weight } => self.row_weights[transition] = weight,
            TransitionOutcome::Absorbing { weight } => {
                self.exits[state] += weight;
                self.absorptions.push(Absorption { source: state, transition, weight });
            }
            TransitionOutcome::AboveCap { variable } => {
                push_distinct_state(&mut self.capped_states[variable], state);
            }
            TransitionOutcome::BelowMin { variable } => {
                push_distinct_state(&mut self.floored_states[variable], state);
            }
        };
        self.evaluator.visit_transitions(self.model, values, seek_target, record_outcome)?;
        if self.model.is_discrete() {
            self.normalize_row(state, first_absorption);
        }
        Ok(())
    }

    /// Divides the probabilities of `state` by their total, if that differs from 1 by no more than
    /// the rounding error of a long sum. Its absorptions begin at index `first_absorption`.
    fn normalize_row(&mut self, state: usize, first_absorption: usize) {
        let total = self.exits[state] + self.row_weights.iter().sum::<f64>();
        let min_error = bound_sum_rounding_error(0, 1.0) / 2.0;
        let max_error = 2.0 * bound_sum_rounding_error(self.row_weights.len(), 1.0);
        if !(min_error..=max_error).contains(&(total - 1.0).abs()) {
            return;
        }
        for weight in &mut self.row_weights {
            *weight /= total;
        }
        for absorption in &mut self.absorptions[first_absorption..] {
            absorption.weight /= total;
        }
        self.exits[state] /= total;
    }

    /// Appends the evaluated row of `state`. Returns `false` if a target is not one of the states.
    #[inline]
    fn append_row(&mut self, state: usize) -> bool {
        let key = self.keys[state];
        for &transition in &self.sorted_transitions {
            let weight = std::mem::take(&mut self.row_weights[transition]);
            if weight > 0.0 {
                let target = self.cursors[transition];
                if self.keys[target] != key + self.key_changes[transition] {
                    return false;
                }
                if target != state {
                    self.matrix.push_entry(target, weight);
                }
            }
        }
        self.matrix.finish_row();
        true
    }
}

/// Appends `state` to the sorted `states`, unless it is already the last.
fn push_distinct_state(states: &mut Vec<u32>, state: usize) {
    if states.last() != Some(&(state as u32)) {
        states.push(state as u32);
    }
}

/// Returns the chain on the surviving `states`, or `None` if an internal transition leaves them.
fn build_enumeration(
    model: &Population,
    key_space: &KeySpace,
    states: States,
) -> Result<Option<Enumeration>, ModelError> {
    let mut builder = ChainBuilder::new(model, key_space, &states);
    for (state, values) in states.iter().enumerate() {
        builder.evaluate_row(state, values)?;
        if !builder.append_row(state) {
            return Ok(None);
        }
    }
    let chain = Chain::new(model.definition.time, builder.matrix.into_matrix(), builder.exits)
        .expect("the weights and their sums were validated");
    let start_key = key_space.compute_key(model, &model.start_state);
    Ok(Some(Enumeration {
        chain,
        start_index: builder.keys.partition_point(|&key| key < start_key),
        caps: key_space.caps.clone(),
        capped_states: builder.capped_states,
        floored_states: builder.floored_states,
        absorbing_states: index_absorbing_states(model, &states, builder.absorptions),
        states,
    }))
}

/// Returns the distinct targets of `absorptions`, whose sources are indices into `states`.
fn index_absorbing_states(
    model: &Population,
    states: &States,
    absorptions: Vec<Absorption>,
) -> AbsorbingStates {
    let mut target_values = Vec::new();
    for absorption in &absorptions {
        let source_values = states.get_values(absorption.source);
        target_values.extend(model.transitions[absorption.transition].iter_target(source_values));
    }
    let targets = target_values.chunks(model.variable_names.len());
    let mut distinct_targets: Vec<&[i32]> = targets.clone().collect();
    distinct_targets.sort_unstable();
    distinct_targets.dedup();
    let transitions = absorptions
        .into_iter()
        .zip(targets)
        .map(|(Absorption { source, weight, .. }, values)| {
            let target = distinct_targets.partition_point(|&other| other < values);
            AbsorbingTransition { source, target, weight }
        })
        .collect();
    let states = States::new(model.variable_names.clone(), distinct_targets.concat());
    AbsorbingStates { states, transitions }
}
