//! Facts about how a model was read and enumerated, as values.

use qsd_core::Wide;
use qsd_io::ReadNote;

use crate::state_list::StateList;

/// What the model is, and how its states were enumerated.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment explains its fields")]
pub enum ModelDiagnostic {
    /// How a file was interpreted.
    Read(ReadNote),
    /// The model is the loopy chain.
    Loopy { epsilon: f64 },
    /// The model is the queue.
    Queue { state_count: usize },
    /// The model is a contact process. Self-loops and repeated edges were dropped. `site_names`
    /// gives the order of the digits in a state's label, if the sites are few and not numbered.
    Contact {
        site_count: usize,
        edge_count: usize,
        dropped_edge_count: usize,
        site_names: Option<Vec<String>>,
    },
    /// The states of a population model that are reachable from `start` were enumerated.
    PopulationEnumerated { state_count: usize, start: String },
    /// A population model was simulated without enumerating its states.
    PopulationSimulated,
    /// Each variable without a `max` was enumerated up to its cap, past which the result, from the
    /// start if `is_from_start`, does not change.
    RangesCapped { caps: Vec<(String, i32)>, is_from_start: bool },
    /// A stated bound blocks a transition in states that hold `fraction` of the probability or,
    /// if `is_of_time`, of the time.
    TruncatingBound { variable: String, bound: Bound, fraction: Wide, is_of_time: bool },
    /// These states are absorbing.
    AbsorbingStates(StateList),
    /// The rounding of the input's entries leaves the decay rate this uncertain.
    UncertainDecayRate { relative_error: f64 },
    /// The rounding of the input's entries leaves each time to absorption this uncertain.
    UncertainAbsorptionTimes { relative_error: f64 },
}

/// One of the two bounds of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs, reason = "these are the keys of a model file")]
pub enum Bound {
    Min,
    Max,
}
