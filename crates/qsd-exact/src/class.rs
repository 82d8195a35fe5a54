//! One irreducible class as a chain of its own, and the result of solving it.

use std::borrow::Cow;
use std::sync::Arc;

use qsd_core::{Chain, CommunicatingClasses, SparseMatrix, SparseMatrixBuilder, Time, Wide};

use crate::eigenpair::RateBounds;
use crate::error::Error;
use crate::factor::EliminationPlan;
use crate::options::{Options, Solver};
use crate::result::{Gap, OperationCounts};

/// An irreducible class of at least two states, without the exit that all its states share.
///
/// That exit adds to the decay rate and changes nothing else. Subtracting it is exact or nearly so,
/// and can turn a tiny relative gap into a large one.
#[derive(Debug)]
pub(crate) struct IrreducibleClass<'a> {
    pub(crate) transitions: Cow<'a, SparseMatrix>,
    /// The exits minus `common_exit`.
    pub(crate) exits: Cow<'a, [f64]>,
    pub(crate) common_exit: f64,
    /// In discrete time, the `c` for which the kernel is `c I − M`.
    pub(crate) kernel_offset: Option<f64>,
}

/// An elimination plan with the depth of its class.
#[derive(Clone, Debug)]
pub(crate) struct ClassPlan {
    pub(crate) plan: Arc<EliminationPlan>,
    /// The approximate number of transitions on a path across the class.
    pub(crate) depth: usize,
}

/// The eigenvectors and decay rate of a class, or of a whole chain.
#[derive(Clone, Debug)]
pub(crate) struct ClassSolution {
    /// The QSD.
    pub(crate) left_vector: Vec<Wide>,
    pub(crate) right_vector: Option<Vec<Wide>>,
    pub(crate) decay_rate: Wide,
    pub(crate) decay_rate_bounds: RateBounds,
    /// The estimated relative error, including rounding errors; infinite if unknown.
    pub(crate) error: f64,
    /// Whether every iteration reached its tolerance or the level of rounding errors.
    pub(crate) converged: bool,
    pub(crate) gap: Gap,
    pub(crate) solver: Solver,
    pub(crate) operation_counts: OperationCounts,
}

impl ClassSolution {
    /// Adds `exit`, which every state has, to the decay rate and its bounds. The bounds are widened
    /// by the relative error `rounding_error`.
    pub(crate) fn add_common_exit(&mut self, exit: f64, rounding_error: f64) {
        let exit = Wide::from(exit);
        self.decay_rate += exit;
        self.decay_rate_bounds =
            self.decay_rate_bounds.add_offset(exit).widen_by_error(rounding_error);
    }
}

impl<'a> IrreducibleClass<'a> {
    /// Returns the class in continuous time, with the smallest of `exits` as the common exit.
    pub(crate) fn new(
        transitions: Cow<'a, SparseMatrix>,
        mut exits: Cow<'a, [f64]>,
    ) -> IrreducibleClass<'a> {
        let common_exit = exits.iter().copied().fold(f64::INFINITY, f64::min);
        if common_exit > 0.0 {
            for exit in exits.to_mut() {
                *exit -= common_exit;
            }
        }
        IrreducibleClass { transitions, exits, common_exit, kernel_offset: None }
    }

    /// Returns the class in continuous time, with `exits` unchanged and no common exit.
    pub(crate) fn from_borrowed(
        transitions: &'a SparseMatrix,
        exits: &'a [f64],
    ) -> IrreducibleClass<'a> {
        IrreducibleClass {
            transitions: Cow::Borrowed(transitions),
            exits: Cow::Borrowed(exits),
            common_exit: 0.0,
            kernel_offset: None,
        }
    }

    /// Returns the class with the kind of time of `chain`, in which its first state is
    /// `first_state`.
    pub(crate) fn with_time_of(
        mut self,
        chain: &Chain,
        first_state: usize,
    ) -> IrreducibleClass<'a> {
        let offset = chain.stay(first_state) + self.transitions.sum_row(0) + self.exits[0];
        self.kernel_offset = (chain.get_time() == Time::Discrete).then_some(offset);
        self
    }

    pub(crate) fn get_state_count(&self) -> usize {
        self.exits.len()
    }

    pub(crate) fn get_transition_count(&self) -> usize {
        self.transitions.get_values().len()
    }

    /// Returns [`Error::MemoryLimitExceeded`] unless `required_bytes` fit `options.memory_limit`.
    pub(crate) fn check_memory(&self, required_bytes: f64, options: &Options) -> Result<(), Error> {
        if required_bytes <= options.memory_limit as f64 {
            return Ok(());
        }
        Err(Error::MemoryLimitExceeded {
            state_count: self.get_state_count(),
            required_bytes,
            available_bytes: options.memory_limit,
        })
    }
}

/// Returns the least common multiple of `periods`, saturating at `usize::MAX`.
pub(crate) fn compute_common_period(periods: impl Iterator<Item = usize>) -> usize {
    periods.fold(1, |common_period: usize, period| {
        let mut multiples = (1..=period).map(|factor| common_period.saturating_mul(factor));
        multiples.find(|multiple| multiple % period == 0).unwrap_or(usize::MAX)
    })
}

/// Returns each state's index among the members of its class, or nothing if there is one class.
pub(crate) fn compute_local_indices(classes: &CommunicatingClasses) -> Vec<u32> {
    let class_count = classes.get_class_count();
    if class_count <= 1 {
        return Vec::new();
    }
    let state_count = (0..class_count).map(|class| classes.iter_members(class).len()).sum();
    let mut local_indices = vec![0; state_count];
    for class in 0..class_count {
        for (state, local_index) in classes.iter_members(class).zip(0..) {
            local_indices[state] = local_index;
        }
    }
    local_indices
}

/// Returns the transitions of `chain` within `class`, and its members' `exits` plus their
/// transitions to other classes. `local_indices` is the result of [`compute_local_indices`].
pub(crate) fn restrict_to_class<'a>(
    chain: &'a Chain,
    exits: &[f64],
    classes: &CommunicatingClasses,
    local_indices: &[u32],
    class: usize,
) -> (Cow<'a, SparseMatrix>, Vec<f64>) {
    let transitions = chain.get_transitions();
    if classes.get_class_count() == 1 {
        return (Cow::Borrowed(transitions), exits.to_vec());
    }
    let members = classes.iter_members(class);
    let entry_count = members.clone().map(|state| transitions.get_row_range(state).len()).sum();
    let mut builder = SparseMatrixBuilder::with_capacity(members.len(), entry_count);
    let mut class_exits = Vec::with_capacity(members.len());
    for state in members {
        let mut exit = exits[state];
        for (target, weight) in transitions.iter_row(state) {
            if classes.get_class_index(target) == class {
                builder.push_entry(local_indices[target] as usize, weight);
            } else {
                exit += weight;
            }
        }
        builder.finish_row();
        class_exits.push(exit);
    }
    (Cow::Owned(builder.into_matrix()), class_exits)
}
