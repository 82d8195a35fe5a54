//! An adaptor that simulates an enumerated [`Chain`] as a [`Process`].

use std::convert::Infallible;
use std::sync::OnceLock;

use rand::RngExt;

use crate::arrivals::{Arrivals, OutgoingWeights};
use crate::chain::Chain;
use crate::process::{Fate, Process};
use crate::random::Random;
use crate::reachability::{NoQsdError, Reachability};
use crate::sparse::SparseMatrix;
use crate::time::Time;
use crate::transition_sampler::TransitionSampler;

/// An enumerated chain as a [`Process`]. Its one variable, `state`, is the state index.
#[derive(Clone, Debug)]
pub struct ChainProcess<'a> {
    chain: &'a Chain,
    /// Built on first use, because only [`Arrivals`] needs it.
    transposed_transitions: OnceLock<SparseMatrix>,
    sampler: TransitionSampler,
    outflows: Vec<f64>,
    /// The states from which the initial state is sampled uniformly.
    initial_states: Vec<u32>,
}

impl ChainProcess<'_> {
    /// Creates a process with the QSD that `chain` has from `start`, or from the uniform
    /// distribution if `start` is `None`.
    ///
    /// If only one class is reachable, the QSD does not depend on the initial state, and
    /// trajectories start uniformly in that class. Metastable sets then cause a detectable
    /// disagreement between trajectories.
    ///
    /// # Errors
    /// Returns [`NoQsdError`] if `chain` has no QSD from `start`.
    pub fn new(chain: &Chain, start: Option<usize>) -> Result<ChainProcess<'_>, NoQsdError> {
        let reachability = Reachability::validate_chain(chain, start)?;
        let initial_states = match start {
            Some(start) if reachability.is_reducible() => vec![start as u32],
            _ => (0..chain.states())
                .filter(|&state| reachability.is_reachable(state))
                .map(|state| state as u32)
                .collect(),
        };
        Ok(ChainProcess {
            chain,
            transposed_transitions: OnceLock::new(),
            sampler: TransitionSampler::new(chain.get_transitions(), chain.get_exits()),
            outflows: (0..chain.states()).map(|state| chain.get_outflow(state)).collect(),
            initial_states,
        })
    }
}

impl Process for ChainProcess<'_> {
    type State = u32;
    type Error = Infallible;

    fn time(&self) -> Time {
        self.chain.get_time()
    }

    fn variables(&self) -> Vec<String> {
        vec!["state".to_owned()]
    }

    fn start(&self, random: &mut Random) -> Result<u32, Infallible> {
        Ok(self.initial_states[random.random_range(0..self.initial_states.len())])
    }

    #[inline(always)]
    fn rate(&self, state: &u32) -> f64 {
        self.outflows[*state as usize]
    }

    #[inline(always)]
    fn step(&self, state: &mut u32, random: &mut Random) -> Result<Fate, Infallible> {
        let Some(next_state) = self.sampler.sample_next_state(*state as usize, random) else {
            return Ok(Fate::Absorbed);
        };
        *state = next_state as u32;
        Ok(Fate::Survives)
    }

    #[inline]
    fn observe(&self, state: &u32, values: &mut [f64]) {
        values[0] = f64::from(*state);
    }
}

impl Arrivals for ChainProcess<'_> {
    type Code = usize;
    type Scratch = ();

    fn encode_state(&self, state: &u32) -> usize {
        *state as usize
    }

    fn decode_state(&self, code: &usize) -> Option<u32> {
        (*code < self.outflows.len()).then_some(*code as u32)
    }

    fn create_scratch(&self) {}

    fn visit_incoming_transitions(
        &self,
        _scratch: &mut (),
        code: &usize,
        mut visit_transition: impl FnMut(&usize, f64),
    ) -> Option<OutgoingWeights> {
        let outflow = *self.outflows.get(*code)?;
        let transposed_transitions = self
            .transposed_transitions
            .get_or_init(|| self.chain.get_transitions().to_transposed());
        for (source, weight) in transposed_transitions.iter_row(*code) {
            visit_transition(&source, weight);
        }
        Some(OutgoingWeights { outflow, exit: self.chain.get_exits()[*code] })
    }
}
