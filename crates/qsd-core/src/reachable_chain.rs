//! The restriction of a chain to the states that are reachable from its initial state.

use std::borrow::Cow;

use ndarray::Array1;

use crate::chain::Chain;
use crate::reachability::{NoQsdError, Reachability};

/// The sub-chain of the states that are reachable from an initial state, in their original order.
///
/// The estimators take no initial state. Running one on this sub-chain excludes the states that
/// cannot contribute to the QSD.
#[derive(Clone, Debug)]
pub struct ReachableChain<'a> {
    original_chain: &'a Chain,
    /// Borrowed when every state is reachable.
    chain: Cow<'a, Chain>,
    /// Indexed by the states of `original_chain`.
    is_unreachable: Vec<bool>,
    is_reducible: bool,
}

impl<'a> ReachableChain<'a> {
    /// Restricts `chain` to the states reachable from `start`; `None` keeps every state.
    ///
    /// # Errors
    /// Returns [`NoQsdError`] if `chain` has no QSD from `start`.
    pub fn new(chain: &'a Chain, start: Option<usize>) -> Result<Self, NoQsdError> {
        let reachability = Reachability::validate_chain(chain, start)?;
        let is_unreachable: Vec<bool> =
            (0..chain.states()).map(|state| !reachability.is_reachable(state)).collect();
        let sub_chain = if is_unreachable.contains(&true) {
            let restricted = chain.clone().remove_states(&is_unreachable);
            Cow::Owned(restricted.expect("the initial state is reachable"))
        } else {
            Cow::Borrowed(chain)
        };
        Ok(ReachableChain {
            original_chain: chain,
            chain: sub_chain,
            is_unreachable,
            is_reducible: reachability.is_reducible(),
        })
    }

    /// Returns the sub-chain of the reachable states.
    pub fn get_chain(&self) -> &Chain {
        &self.chain
    }

    /// Returns the chain that was passed to [`new`](Self::new).
    pub fn get_original_chain(&self) -> &'a Chain {
        self.original_chain
    }

    /// Returns whether the sub-chain has more than one communicating class.
    pub fn is_reducible(&self) -> bool {
        self.is_reducible
    }

    /// Maps `values`, one for each state of the sub-chain, to the states of the original chain.
    /// Unreachable states get `T::default()`.
    pub fn expand_to_all_states<T: Default>(
        &self,
        values: impl IntoIterator<Item = T>,
    ) -> Array1<T> {
        let mut values = values.into_iter();
        let take_value = |&is_unreachable: &bool| {
            if is_unreachable { T::default() } else { values.next().unwrap_or_default() }
        };
        self.is_unreachable.iter().map(take_value).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::Time;

    /// State 1 leads into the class {0, 2}, and no state leads to state 1.
    fn build_reducible_chain() -> Chain {
        let transitions = [(0, 2, 2.0), (2, 0, 3.0), (1, 0, 1.0)];
        Chain::from_moves(Time::Continuous, transitions, vec![0.5, 0.0, 0.0]).unwrap()
    }

    #[test]
    fn unreachable_states_are_removed_and_expand_to_zero() {
        let chain = build_reducible_chain();
        let reachable = ReachableChain::new(&chain, Some(2)).unwrap();
        let expected =
            Chain::from_moves(Time::Continuous, [(0, 1, 2.0), (1, 0, 3.0)], vec![0.5, 0.0]);
        assert_eq!(reachable.get_chain(), &expected.unwrap());
        assert!(!reachable.is_reducible());
        assert_eq!(reachable.expand_to_all_states([0.25, 0.75]).to_vec(), [0.25, 0.0, 0.75]);
    }

    #[test]
    fn upstream_initial_state_keeps_every_class() {
        let chain = build_reducible_chain();
        let reachable = ReachableChain::new(&chain, Some(1)).unwrap();
        assert_eq!(reachable.get_chain(), &chain);
        assert!(reachable.is_reducible());
    }
}
