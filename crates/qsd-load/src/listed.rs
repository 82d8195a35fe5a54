//! An enumerated chain with the labels of its states.

use hashbrown::HashMap;
use qsd_core::Chain;
use qsd_io::{LabelledChain, Labels, canonicalize_label};
use qsd_models::AbsorbingStates;

use crate::diagnostic::ModelDiagnostic;
use crate::error::{LoadError, MAX_SUGGESTION_CANDIDATES, UnknownName};
use crate::state_names::StateNames;

/// Finding more labels than this by linear search costs more than building a hash table.
const MAX_LINEAR_SEARCHES: usize = 8;

/// An enumerated chain with the labels of its states.
#[derive(Clone, Debug)]
pub struct Listed {
    /// The chain.
    pub chain: Chain,
    /// The labels and variables of its states.
    pub names: StateNames,
    /// The start state; `None` is the uniform distribution.
    pub start: Option<usize>,
    /// How the chain was read or enumerated.
    pub diagnostics: Vec<ModelDiagnostic>,
    /// For each state, the absolute error that the input's rounding leaves in its exit; empty if
    /// the exits are exact.
    pub exit_uncertainty: Vec<f64>,
}

impl From<LabelledChain> for Listed {
    fn from(read: LabelledChain) -> Listed {
        Listed {
            chain: read.chain,
            names: read.labels.into(),
            start: read.initial_state,
            diagnostics: read.notes.into_iter().map(ModelDiagnostic::Read).collect(),
            exit_uncertainty: read.exit_uncertainty,
        }
    }
}

impl Listed {
    /// Returns `chain` with exact exits, the uniform start and no diagnostics.
    pub fn new(chain: Chain, names: StateNames) -> Listed {
        Listed { chain, names, start: None, diagnostics: Vec::new(), exit_uncertainty: Vec::new() }
    }

    /// Returns the index of the state with `label`.
    ///
    /// # Errors
    /// If there is none, an error that suggests the nearest label.
    pub fn find_state(&self, label: &str) -> Result<usize, LoadError> {
        let label = label.trim();
        let state_count = self.chain.states();
        let state = if let Some(variables) = self.names.get_labeling_variables() {
            variables.find_by_label(label)
        } else {
            let key = canonicalize_label(label);
            (0..state_count).find(|&state| canonicalize_label(&self.names.get_label(state)) == key)
        };
        state.ok_or_else(|| {
            let candidate_count = if self.names.is_numbered() {
                0
            } else {
                state_count.min(MAX_SUGGESTION_CANDIDATES)
            };
            let candidates: Vec<_> =
                (0..candidate_count).map(|state| self.names.get_label(state)).collect();
            UnknownName::new("state", label, candidates.iter().map(AsRef::as_ref)).into()
        })
    }

    /// Returns [`find_state`](Self::find_state) backed by a hash table.
    pub fn create_state_finder(&self) -> impl Fn(&str) -> Result<usize, LoadError> {
        let get_key = |state: usize| canonicalize_label(&self.names.get_label(state)).into_owned();
        let states: HashMap<String, usize> =
            (0..self.chain.states()).map(|state| (get_key(state), state)).collect();
        move |label| match states.get(&*canonicalize_label(label)) {
            Some(&state) => Ok(state),
            None => self.find_state(label),
        }
    }

    /// Returns the index of the state with each of `labels`.
    ///
    /// # Errors
    /// Those of [`find_state`](Self::find_state).
    pub fn find_states<'a>(
        &self,
        labels: impl ExactSizeIterator<Item = &'a str>,
    ) -> Result<Vec<usize>, LoadError> {
        if labels.len() > MAX_LINEAR_SEARCHES {
            labels.map(self.create_state_finder()).collect()
        } else {
            labels.map(|label| self.find_state(label)).collect()
        }
    }

    /// Returns the label of every state.
    pub fn to_labels(&self) -> Labels {
        self.names.to_labels(self.chain.states())
    }

    /// Removes every transition out of the states with these `labels`.
    ///
    /// # Errors
    /// Those of [`find_state`](Self::find_state).
    pub fn make_absorbing(&mut self, labels: &[String]) -> Result<(), LoadError> {
        let states = self.find_states(labels.iter().map(String::as_str))?;
        self.chain.make_absorbing(&states);
        Ok(())
    }

    /// Returns the chain with its exits leading to `absorbing_states`, or else to one new state.
    pub fn with_explicit_absorbing_states(
        mut self,
        absorbing_states: Option<AbsorbingStates>,
    ) -> Listed {
        let chain = &self.chain;
        if chain.get_exits().iter().all(|&exit| exit == 0.0) {
            return self;
        }
        if let Some(AbsorbingStates { states, transitions }) = absorbing_states
            && let Some(variables) = self.names.get_variables_mut()
        {
            for state in 0..states.get_state_count() {
                variables.push_state(states.get_values(state));
            }
            self.chain =
                chain.with_absorbing_states(states.get_state_count(), |source, add_exit| {
                    let first =
                        transitions.partition_point(|transition| transition.source < source);
                    for transition in
                        transitions[first..].iter().take_while(|next| next.source == source)
                    {
                        add_exit(transition.target, transition.weight);
                    }
                });
            return self;
        }
        let mut label = self.names.suggest_sink_label();
        let has_user_labels = !self.names.is_numbered() && self.names.get_variables().is_none();
        while has_user_labels && self.find_state(&label).is_ok() {
            label.push('_');
        }
        self.names.push_sink(chain.states(), label);
        self.chain = chain
            .with_absorbing_states(1, |source, add_exit| add_exit(0, chain.get_exits()[source]));
        self
    }

    /// Returns the chain on the states that are not absorbing.
    ///
    /// # Errors
    /// [`LoadError::AbsorbingStart`] or [`LoadError::NoSurvivingState`].
    pub fn surviving(mut self) -> Result<Listed, LoadError> {
        self.check_start_survives()?;
        let states = 0..self.chain.states();
        let is_absorbing: Vec<bool> =
            states.clone().map(|state| self.chain.is_absorbing(state)).collect();
        if !is_absorbing.contains(&true) {
            return Ok(self);
        }
        let absorbing_states = self.names.list_states(states.filter(|&state| is_absorbing[state]));
        self.diagnostics.push(ModelDiagnostic::AbsorbingStates(absorbing_states));
        self.start =
            self.start.map(|start| (0..start).filter(|&state| !is_absorbing[state]).count());
        self.chain =
            self.chain.remove_states(&is_absorbing).map_err(|_| LoadError::NoSurvivingState)?;
        self.names.remove_states(&is_absorbing);
        let mut is_removed = is_absorbing.iter();
        self.exit_uncertainty.retain(|_| is_removed.next() == Some(&false));
        Ok(self)
    }

    /// Checks that the start is not absorbing.
    ///
    /// # Errors
    /// [`LoadError::AbsorbingStart`] if it is.
    pub fn check_start_survives(&self) -> Result<(), LoadError> {
        match self.start {
            Some(start) if self.chain.is_absorbing(start) => {
                Err(LoadError::AbsorbingStart(self.names.get_label(start).into_owned()))
            }
            _ => Ok(()),
        }
    }
}
