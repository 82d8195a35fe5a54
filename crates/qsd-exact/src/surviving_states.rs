//! The restriction of a chain to its non-absorbing states, and the map between their indices.

use qsd_core::{Chain, NoQsdError, Wide};

use crate::error::Error;

/// The states of a chain that are not absorbing.
pub(crate) struct SurvivingStates<'a> {
    chain: &'a Chain,
    is_absorbing: Vec<bool>,
}

impl<'a> SurvivingStates<'a> {
    pub(crate) fn new(chain: &'a Chain) -> SurvivingStates<'a> {
        let is_absorbing = (0..chain.states()).map(|state| chain.is_absorbing(state)).collect();
        SurvivingStates { chain, is_absorbing }
    }

    /// Returns the chain on these states, or `None` if there are none.
    pub(crate) fn build_chain(&self) -> Option<Chain> {
        self.chain.clone().remove_states(&self.is_absorbing).ok()
    }

    /// Returns the index of `start` in the restricted chain, or an error if it has none.
    pub(crate) fn convert_start(&self, start: Option<usize>) -> Result<Option<usize>, Error> {
        let Some(start) = start else {
            return Ok(None);
        };
        match self.is_absorbing.get(start) {
            None => Err(NoQsdError::StartOutOfRange { start, states: self.chain.states() }.into()),
            Some(true) => Err(Error::AbsorbingStart { start }),
            Some(false) => Ok(Some((0..start).filter(|&state| !self.is_absorbing[state]).count())),
        }
    }

    /// Returns `surviving_values` with a zero inserted at each absorbing state.
    pub(crate) fn expand_values(
        &self,
        surviving_values: impl IntoIterator<Item = Wide>,
    ) -> Vec<Wide> {
        let mut values = vec![Wide::ZERO; self.is_absorbing.len()];
        let surviving_states = (0..values.len()).filter(|&state| !self.is_absorbing[state]);
        for (state, value) in surviving_states.zip(surviving_values) {
            values[state] = value;
        }
        values
    }
}
