//! Processes that can enumerate the transitions into a state. These determine the state's balance
//! equation, `inflow + decay · α = outflow · α`.

use crate::process::Process;

/// The weights of leaving a state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OutgoingWeights {
    /// The total weight of the transitions to other states and of absorption.
    pub outflow: f64,
    /// The weight of absorption.
    pub exit: f64,
}

/// A process that provides the balance equation of any state, as needed to train a parametric
/// distribution.
pub trait Arrivals: Process {
    /// The compact encoding of a state on which a distribution is defined. A code need not
    /// represent a surviving state.
    type Code;
    /// Reusable buffers, so that no call has to allocate.
    type Scratch: Send;

    /// Returns the code of `state`.
    fn encode_state(&self, state: &Self::State) -> Self::Code;

    /// Returns the surviving state that `code` represents, if any.
    fn decode_state(&self, code: &Self::Code) -> Option<Self::State>;

    /// Creates the buffers for [`visit_incoming_transitions`](Self::visit_incoming_transitions).
    fn create_scratch(&self) -> Self::Scratch;

    /// Calls `visit_transition(source, weight)` for each transition into `code`, and returns the
    /// outgoing weights of `code`. Returns `None` if `code` is not a surviving state.
    fn visit_incoming_transitions(
        &self,
        scratch: &mut Self::Scratch,
        code: &Self::Code,
        visit_transition: impl FnMut(&Self::Code, f64),
    ) -> Option<OutgoingWeights>;
}
