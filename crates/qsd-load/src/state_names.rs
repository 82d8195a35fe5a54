//! The labels of an enumerated chain's states, and their variables.

use std::borrow::Cow;

use qsd_core::BitString;
use qsd_io::Labels;
use qsd_models::{Contact, States};

use crate::state_list::StateList;

/// The label of each state, and its variables where the model has any.
#[derive(Clone, Debug)]
pub struct StateNames {
    scheme: LabelScheme,
    /// Each state's index in the scheme, once some states have been removed.
    scheme_indices: Option<Vec<u32>>,
    variables: Option<States>,
    sink: Option<Sink>,
}

#[derive(Clone, Debug)]
enum LabelScheme {
    Explicit(Labels),
    /// The values of the variables, as in `S=90,I=10`.
    Variables,
    /// A 0 or 1 for each site.
    Sites {
        site_count: usize,
    },
}

/// An added last state, to which the exits lead.
#[derive(Clone, Debug)]
struct Sink {
    scheme_index: usize,
    label: String,
}

impl From<Labels> for StateNames {
    fn from(labels: Labels) -> StateNames {
        StateNames::new(LabelScheme::Explicit(labels), None)
    }
}

impl Default for StateNames {
    /// Returns the labels 1, 2, ….
    fn default() -> StateNames {
        Labels::Numbered(1).into()
    }
}

impl StateNames {
    fn new(scheme: LabelScheme, variables: Option<States>) -> StateNames {
        StateNames { scheme, scheme_indices: None, variables, sink: None }
    }

    /// Returns labels that give the values of `variables`, as in `S=90,I=10`.
    pub fn from_variables(variables: States) -> StateNames {
        StateNames::new(LabelScheme::Variables, Some(variables))
    }

    /// Returns the labels of a contact process: the state at index `i` has the bits of `i + 1`.
    pub fn from_sites(site_count: usize, variables: States) -> StateNames {
        StateNames::new(LabelScheme::Sites { site_count }, Some(variables))
    }

    /// Returns the same labels, for states with these `variables`.
    pub fn with_variables(self, variables: States) -> StateNames {
        StateNames { variables: Some(variables), ..self }
    }

    /// Returns the label of `state`.
    pub fn get_label(&self, state: usize) -> Cow<'_, str> {
        let index = self.scheme_indices.as_ref().map_or(state, |indices| indices[state] as usize);
        if let Some(sink) = &self.sink
            && sink.scheme_index == index
        {
            return Cow::Borrowed(&sink.label);
        }
        match &self.scheme {
            LabelScheme::Explicit(labels) => labels.get(index),
            LabelScheme::Sites { site_count } => {
                Contact::format_label(&BitString::from(index as u64 + 1), *site_count).into()
            }
            LabelScheme::Variables => {
                self.variables.as_ref().expect("this scheme has variables").label(state).into()
            }
        }
    }

    /// Returns the labels of `states`, for a message.
    pub fn list_states(&self, states: impl IntoIterator<Item = usize>) -> StateList {
        StateList::new(states, |state| self.get_label(state))
    }

    /// Returns the states' variables, if the model has any.
    pub fn get_variables(&self) -> Option<&States> {
        self.variables.as_ref()
    }

    /// Returns the names of the variables.
    pub fn get_variable_names(&self) -> &[String] {
        self.variables.as_ref().map_or(&[], States::get_variable_names)
    }

    /// Returns the variables, if they are what the labels consist of.
    pub(crate) fn get_labeling_variables(&self) -> Option<&States> {
        self.variables.as_ref().filter(|_| matches!(self.scheme, LabelScheme::Variables))
    }

    pub(crate) fn get_variables_mut(&mut self) -> Option<&mut States> {
        self.variables.as_mut()
    }

    pub(crate) fn is_numbered(&self) -> bool {
        matches!(self.scheme, LabelScheme::Explicit(Labels::Numbered(_)))
    }

    /// Returns the labels of all `state_count` states.
    pub(crate) fn to_labels(&self, state_count: usize) -> Labels {
        if let (LabelScheme::Explicit(labels), None, None) =
            (&self.scheme, &self.scheme_indices, &self.sink)
        {
            return labels.clone();
        }
        Labels::Named((0..state_count).map(|state| self.get_label(state).into_owned()).collect())
    }

    pub(crate) fn remove_states(&mut self, is_removed: &[bool]) {
        let kept_states = (0..is_removed.len()).filter(|&state| !is_removed[state]);
        let indices = match &self.scheme_indices {
            Some(indices) => kept_states.map(|state| indices[state]).collect(),
            None => kept_states.map(|state| state as u32).collect(),
        };
        self.scheme_indices = Some(indices);
        if let Some(variables) = &mut self.variables {
            variables.remove_states(is_removed);
        }
    }

    /// Returns the conventional label of the absorbing state that these labels lack.
    pub(crate) fn suggest_sink_label(&self) -> String {
        match (&self.scheme, &self.variables) {
            (LabelScheme::Sites { site_count }, _) => "0".repeat(*site_count),
            (_, Some(_)) => "0".to_owned(),
            (_, None) => "absorbed".to_owned(),
        }
    }

    /// Adds a state with `label` after the `state_count` present ones. Its variables are zero.
    pub(crate) fn push_sink(&mut self, state_count: usize, label: String) {
        let mut scheme_index = state_count;
        if let Some(indices) = &mut self.scheme_indices {
            scheme_index = indices.last().map_or(state_count, |&last| last as usize + 1);
            indices.push(scheme_index as u32);
        }
        if let Some(variables) = &mut self.variables {
            variables.push_state(&vec![0; variables.get_variable_names().len()]);
        }
        self.sink = Some(Sink { scheme_index, label });
    }
}
