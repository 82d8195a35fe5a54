//! The sampling tables that the estimators build from an enumerated chain.

use ndarray::ArrayView1;
use qsd_core::{
    Chain, Kernel, Reachability, SetupError, Time, TransitionSampler, validate_distribution,
};

/// The distribution of a chain's next state and holding time.
#[derive(Clone, Debug)]
pub(crate) struct ChainSampler {
    pub(crate) time: Time,
    /// Includes the self-transitions in discrete time.
    pub(crate) transitions: TransitionSampler,
    /// The total rate of each state in continuous time; empty in discrete time.
    pub(crate) rates: Vec<f64>,
}

impl ChainSampler {
    /// Builds the tables, after checking that `chain` has a QSD and that `start` is a valid
    /// initial distribution on its states.
    pub(crate) fn new(chain: &Chain, start: ArrayView1<f64>) -> Result<ChainSampler, SetupError> {
        validate_distribution(start, chain.states())?;
        Reachability::validate_chain(chain, None)?;
        let time = chain.get_time();
        let exits = chain.get_exits();
        Ok(match time {
            Time::Discrete => ChainSampler {
                time,
                transitions: TransitionSampler::new(Kernel::new(chain).get_matrix(), exits),
                rates: Vec::new(),
            },
            Time::Continuous => ChainSampler {
                time,
                transitions: TransitionSampler::new(chain.get_transitions(), exits),
                rates: (0..chain.states()).map(|state| chain.get_outflow(state)).collect(),
            },
        })
    }
}
