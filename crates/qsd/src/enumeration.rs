//! The request to enumerate a model's states, and its result.

use qsd_core::Wide;
use qsd_exact::ExactSolution;
use qsd_load::{Bound, Listed, ModelDiagnostic};
use qsd_models::{AbsorbingStates, States};

use crate::context::Context;
use crate::options::SolveOptions;

/// What an enumeration is for, which decides how far an unbounded variable is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EnumerationPurpose<'a> {
    /// The QSD.
    Solution,
    /// Labels for the states of a simulation.
    Labeling {
        /// With more states than this, the simulation does without labels.
        max_states: usize,
    },
    /// An analysis from the start state.
    Analysis {
        /// The labels of the states that it asks about.
        targets: &'a [String],
    },
}

/// A request to enumerate a model's states.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct EnumerationRequest<'a> {
    /// What the enumeration is for.
    pub purpose: EnumerationPurpose<'a>,
    /// The labels of the states that will be made absorbing afterwards.
    pub absorbing_labels: &'a [String],
    /// The options of the solve that follows.
    pub options: &'a SolveOptions,
    /// The limits on the work.
    pub context: &'a Context<'a>,
}

impl<'a> EnumerationRequest<'a> {
    pub(crate) fn get_targets(&self) -> &'a [String] {
        match self.purpose {
            EnumerationPurpose::Analysis { targets } => targets,
            _ => &[],
        }
    }

    pub(crate) fn is_for_analysis(&self) -> bool {
        matches!(self.purpose, EnumerationPurpose::Analysis { .. })
    }
}

/// An enumerated model. A chain with nothing to add converts with `Listed::into`.
pub struct EnumeratedModel {
    pub(crate) listed: Listed,
    pub(crate) blocking_bounds: Vec<BlockingBound>,
    /// Whether an unbounded variable was truncated.
    pub(crate) is_truncated: bool,
    /// The exact solution, if choosing the truncation has already computed it.
    pub(crate) solution: Option<ExactSolution>,
    /// Where the exits lead.
    pub(crate) absorbing_states: Option<AbsorbingStates>,
}

impl From<Listed> for EnumeratedModel {
    fn from(listed: Listed) -> EnumeratedModel {
        EnumeratedModel {
            listed,
            blocking_bounds: Vec::new(),
            is_truncated: false,
            solution: None,
            absorbing_states: None,
        }
    }
}

/// A variable's stated bound that blocks a transition.
pub(crate) struct BlockingBound {
    pub(crate) variable: String,
    pub(crate) bound: Bound,
    /// The states in which it blocks one.
    pub(crate) states: States,
}

impl BlockingBound {
    /// Returns a diagnostic if its states hold a `fraction` above `tolerance` of the probability
    /// or, if `is_of_time`, of the time.
    pub(crate) fn check_fraction(
        self,
        fraction: Wide,
        is_of_time: bool,
        tolerance: f64,
    ) -> Option<ModelDiagnostic> {
        let BlockingBound { variable, bound, .. } = self;
        (fraction.to_f64() > tolerance).then_some(ModelDiagnostic::TruncatingBound {
            variable,
            bound,
            fraction,
            is_of_time,
        })
    }
}
