//! The separate solutions of a chain's reachable classes, and the dominant classes among them.

use std::borrow::Cow;

use qsd_core::{Chain, CommunicatingClasses, Reachability, Wide};

use crate::class::{ClassSolution, IrreducibleClass, compute_local_indices, restrict_to_class};
use crate::error::Error;
use crate::options::{GapMode, Options};
use crate::parallel::map_items;
use crate::plan_cache::PlanCache;

/// Decay rates with at most this relative difference count as equal.
const TIE_TOLERANCE: f64 = 1e-12;
/// The loosest tolerance of one class. It must resolve ties, and resolvents amplify its error.
const MAX_CLASS_TOLERANCE: f64 = TIE_TOLERANCE / 4.0;
/// The classes of a chain with at most this many states do not repay the overhead of threads.
const MAX_SERIAL_CHAIN_STATES: usize = 2000;
/// A class with at least this many states uses all threads by itself.
const MIN_PARALLEL_CLASS_STATES: usize = 100_000;

/// A class of at least two states, with its solution.
pub(super) struct SolvedClass {
    pub(super) class: IrreducibleClass<'static>,
    pub(super) solution: ClassSolution,
}

/// One communicating class.
pub(super) enum Component {
    Unreachable,
    /// A reachable class of one state, whose decay rate is its outflow.
    SingleState {
        outflow: f64,
    },
    /// A reachable class of several states.
    Class(Box<SolvedClass>),
}

impl Component {
    /// Returns the decay rate, or `None` if the class is unreachable.
    pub(super) fn get_decay_rate(&self) -> Option<Wide> {
        match self {
            Component::Unreachable => None,
            Component::SingleState { outflow } => Some(Wide::from(*outflow)),
            Component::Class(solved) => Some(solved.solution.decay_rate),
        }
    }
}

/// A chain with the solution of each reachable class.
pub(super) struct Decomposition<'a> {
    pub(super) chain: &'a Chain,
    pub(super) classes: &'a CommunicatingClasses,
    /// One for each class, in topological order.
    pub(super) components: Vec<Component>,
    /// The smallest decay rate of a reachable class with a cycle.
    pub(super) decay_rate: Wide,
    /// For each class, whether it attains `decay_rate`.
    pub(super) is_dominant: Vec<bool>,
    pub(super) dominant_count: usize,
}

impl<'a> Decomposition<'a> {
    /// Computes the left eigenpair of each reachable class of `chain`, with its exits replaced by
    /// `exits`.
    pub(super) fn new(
        chain: &'a Chain,
        reachability: &'a Reachability,
        exits: &[f64],
        options: &Options,
        plan_cache: Option<&PlanCache>,
    ) -> Result<Decomposition<'a>, Error> {
        let classes = &reachability.classes;
        let components = solve_components(chain, reachability, exits, options, plan_cache)?;
        let get_cyclic_rate = |class: usize| {
            components[class].get_decay_rate().filter(|_| classes.has_cycle(chain, class))
        };
        let decay_rate = (0..components.len())
            .filter_map(get_cyclic_rate)
            .reduce(Wide::min)
            .expect("a chain with a QSD has a reachable class with a cycle");
        let is_tied = |class_rate: Wide| class_rate.relative_error(decay_rate) <= TIE_TOLERANCE;
        let is_dominant: Vec<bool> = (0..components.len())
            .map(|class| get_cyclic_rate(class).is_some_and(is_tied))
            .collect();
        let dominant_count = is_dominant.iter().filter(|&&is_dominant| is_dominant).count();
        Ok(Decomposition { chain, classes, components, decay_rate, is_dominant, dominant_count })
    }

    /// Returns the indices of the reachable classes, in topological order.
    pub(super) fn iter_reachable_classes(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.components.len())
            .filter(|&class| !matches!(self.components[class], Component::Unreachable))
    }
}

/// Returns `options` with a tolerance that is tight enough for one class of a reducible chain.
pub(super) fn tighten_tolerance(options: &Options) -> Options {
    Options { tolerance: options.tolerance.min(MAX_CLASS_TOLERANCE), ..*options }
}

/// Returns the component of each class, without right eigenvectors or gaps.
fn solve_components(
    chain: &Chain,
    reachability: &Reachability,
    exits: &[f64],
    options: &Options,
    plan_cache: Option<&PlanCache>,
) -> Result<Vec<Component>, Error> {
    let classes = &reachability.classes;
    let local_indices = compute_local_indices(classes);
    let options = Options {
        compute_right_vector: false,
        gap_mode: GapMode::Skip,
        ..tighten_tolerance(options)
    };
    let solve_component = |class_index: usize| {
        if !reachability.is_class_reachable[class_index] {
            return Ok(Component::Unreachable);
        }
        let mut members = classes.iter_members(class_index);
        let is_single_state = members.len() == 1;
        let first_state = members.next().expect("a class has a state");
        if is_single_state {
            let outflow = chain.get_transitions().sum_row(first_state) + exits[first_state];
            return Ok(Component::SingleState { outflow });
        }
        let (transitions, class_exits) =
            restrict_to_class(chain, exits, classes, &local_indices, class_index);
        let class =
            IrreducibleClass::new(Cow::Owned(transitions.into_owned()), Cow::Owned(class_exits))
                .with_time_of(chain, first_state);
        let solution = class.solve_eigenproblem(&options, plan_cache)?;
        Ok(Component::Class(Box::new(SolvedClass { class, solution })))
    };

    let class_indices = 0..classes.get_class_count();
    let is_small = |class: usize| classes.iter_members(class).len() < MIN_PARALLEL_CLASS_STATES;
    if chain.states() > MAX_SERIAL_CHAIN_STATES && class_indices.clone().all(is_small) {
        let mut class_indices: Vec<usize> = class_indices.collect();
        map_items(&mut class_indices, |&mut class| solve_component(class)).into_iter().collect()
    } else {
        class_indices.map(solve_component).collect()
    }
}
