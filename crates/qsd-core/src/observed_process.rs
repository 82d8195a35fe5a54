//! An adaptor that replaces the observed variables of a process.

use crate::process::{Fate, Process};
use crate::random::Random;
use crate::time::Time;

/// A [`Process`] with the dynamics of another process and its own observed variables.
#[derive(Clone, Debug)]
pub struct ObservedProcess<'a, P, F> {
    process: &'a P,
    variable_names: Vec<String>,
    observe_state: F,
}

impl<'a, P: Process, F: Fn(&P::State, &mut [f64]) + Sync> ObservedProcess<'a, P, F> {
    /// Wraps `process`. `observe_state` writes one value for each of `variable_names`.
    pub fn new(process: &'a P, variable_names: Vec<String>, observe_state: F) -> Self {
        ObservedProcess { process, variable_names, observe_state }
    }
}

impl<P: Process, F: Fn(&P::State, &mut [f64]) + Sync> Process for ObservedProcess<'_, P, F> {
    type State = P::State;
    type Error = P::Error;

    fn time(&self) -> Time {
        self.process.time()
    }

    fn variables(&self) -> Vec<String> {
        self.variable_names.clone()
    }

    fn start(&self, random: &mut Random) -> Result<P::State, P::Error> {
        self.process.start(random)
    }

    #[inline(always)]
    fn rate(&self, state: &P::State) -> f64 {
        self.process.rate(state)
    }

    #[inline(always)]
    fn step(&self, state: &mut P::State, random: &mut Random) -> Result<Fate, P::Error> {
        self.process.step(state, random)
    }

    fn observe(&self, state: &P::State, values: &mut [f64]) {
        (self.observe_state)(state, values)
    }

    fn get_state_bytes(&self) -> usize {
        self.process.get_state_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::Chain;
    use crate::chain_process::ChainProcess;
    use crate::random::stream;

    #[test]
    fn adaptor_replaces_variables_and_preserves_dynamics() {
        let transitions = [(0, 1, 2.0), (1, 2, 1.0), (1, 0, 1.0), (2, 0, 3.0)];
        let chain = Chain::from_moves(Time::Continuous, transitions, vec![0.1, 0.0, 0.0]).unwrap();
        let process = ChainProcess::new(&chain, None).unwrap();
        let observed = ObservedProcess::new(&process, vec!["square".into()], |state, values| {
            values[0] = f64::from(state * state);
        });
        assert_eq!(observed.variables(), ["square"]);
        assert_eq!(observed.time(), Time::Continuous);
        for (state, outflow) in [(0, 2.1), (1, 2.0), (2, 3.0)] {
            let mut values = [0.0];
            observed.observe(&state, &mut values);
            assert_eq!(values, [f64::from(state).powi(2)]);
            assert_eq!(observed.rate(&state), outflow);

            let mut actual_state = state;
            let mut expected_state = state;
            let actual_fate = observed.step(&mut actual_state, &mut stream(5, 0));
            assert_eq!(actual_fate, process.step(&mut expected_state, &mut stream(5, 0)));
            assert_eq!(actual_state, expected_state);
        }
    }
}
