//! Linear systems in `M + κI` on a whole chain, solved class by class; `κ` is the killing rate.
//!
//! Each class is factored without subtraction when a right-hand side first reaches it, and its
//! factors are cached. If `κ = 0`, a closed class is a boundary: its part of the solution is its
//! part of the right-hand side, plus any inflow.

mod class_system;
mod iterative;

use std::collections::HashMap;

use qsd_core::{Chain, CommunicatingClasses, Wide};

use self::class_system::ClassSystem;
use crate::class;
use crate::cost_model::{RESOLVENT_SECONDS_PER_STATE, RESOLVENT_SECONDS_PER_TRANSITION};
use crate::error::Error;
use crate::factor::Side;
use crate::options::Options;

/// The typical relative error of a solve by elimination.
const ELIMINATION_ERROR: f64 = 32.0 * f64::EPSILON;
/// The outgoing transitions of a class with at least this many states are cached.
const MIN_CACHED_CLASS_SIZE: usize = 1000;

/// The predicted times of the two phases of a linear solve.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SolveCost {
    /// The setup for a new killing rate.
    pub(crate) factor_seconds: f64,
    /// One right-hand side.
    pub(crate) solve_seconds: f64,
}

impl SolveCost {
    /// Returns the predicted time of the setup and `solve_count` solves.
    pub(crate) fn estimate_total_seconds(self, solve_count: f64) -> f64 {
        self.factor_seconds + solve_count * self.solve_seconds
    }
}

/// The inverse of `M + κI`, where `M` is `I − K` or `−Q` and `κ` is the killing rate.
///
/// For a nonnegative right-hand side, every entry of a solution has a small relative error.
#[derive(Debug)]
pub struct Resolvent<'a> {
    chain: &'a Chain,
    classes: CommunicatingClasses,
    is_class_closed: Vec<bool>,
    /// The index of each state within its class; empty if there is one class.
    local_indices: Vec<u32>,
    /// The system of each class of several states, once it has been used.
    class_systems: Vec<Option<Box<ClassSystem<'a>>>>,
    /// The `(from, to, weight)` transitions that leave each large class.
    outgoing_transitions: HashMap<usize, Vec<(usize, usize, f64)>>,
    scratch_buffer: Vec<Wide>,
    killing_rate: Wide,
    options: Options,
}

impl<'a> Resolvent<'a> {
    /// Finds the communicating classes of `chain`, and sets the killing rate to zero. `options`
    /// supplies the solver, the tolerance and the memory limit.
    pub fn new(chain: &'a Chain, options: &Options) -> Resolvent<'a> {
        let classes = CommunicatingClasses::from_transitions(chain.get_transitions());
        let class_count = classes.get_class_count();
        Resolvent {
            chain,
            is_class_closed: (0..class_count)
                .map(|class| classes.is_closed(chain, class))
                .collect(),
            local_indices: class::compute_local_indices(&classes),
            class_systems: (0..class_count).map(|_| None).collect(),
            classes,
            outgoing_transitions: HashMap::new(),
            scratch_buffer: Vec::new(),
            killing_rate: Wide::ZERO,
            options: *options,
        }
    }

    /// Returns the communicating classes of the chain.
    pub fn get_classes(&self) -> &CommunicatingClasses {
        &self.classes
    }

    /// Returns whether `class` has no exit and no transition to another class.
    pub fn is_closed(&self, class: usize) -> bool {
        self.is_class_closed[class]
    }

    /// Returns the typical relative error of the solves so far: the level of rounding, or the
    /// tolerance if any class was solved iteratively.
    pub fn get_relative_error(&self) -> f64 {
        if self.class_systems.iter().flatten().any(|system| system.is_iterative()) {
            self.options.tolerance.max(ELIMINATION_ERROR)
        } else {
            ELIMINATION_ERROR
        }
    }

    /// Sets `κ` to the nonnegative `killing_rate`. A change discards the cached factors.
    pub fn set_killing_rate(&mut self, killing_rate: Wide) {
        if self.killing_rate != killing_rate {
            for system in self.class_systems.iter_mut().flatten() {
                system.clear_caches();
            }
        }
        self.killing_rate = killing_rate;
    }

    /// Returns `(M + κI)⁻¹ rewards`: from each state, the expected total reward, where `rewards`
    /// accrue per unit of time. If `κ = 0`, the first state in a closed class pays its reward once
    /// and terminates the sum.
    ///
    /// # Errors
    ///
    /// Fails if a class exceeds the memory or size limit, or an iterative solve does not converge.
    pub fn solve_right(&mut self, rewards: Vec<Wide>) -> Result<Vec<Wide>, Error> {
        let mut values = rewards;
        for class in (0..self.classes.get_class_count()).rev() {
            if self.is_boundary(class) {
                continue;
            }
            self.visit_outgoing_transitions(class, |from, to, weight| {
                values[from] = values[from] + values[to] * weight;
            });
            if !self.is_zero_on_class(class, &values) {
                self.solve_class(class, Side::Right, &mut values)?;
            }
        }
        Ok(values)
    }

    /// Returns `start (M + κI)⁻¹`: the expected time in each state, from the distribution `start`.
    /// If `κ = 0`, the entry of a state in a closed class is instead the probability that the class
    /// is entered at that state.
    ///
    /// # Errors
    ///
    /// Fails if a class exceeds the memory or size limit, or an iterative solve does not converge.
    pub fn solve_left(&mut self, start: Vec<Wide>) -> Result<Vec<Wide>, Error> {
        let mut values = start;
        for class in 0..self.classes.get_class_count() {
            if self.is_boundary(class) || self.is_zero_on_class(class, &values) {
                continue;
            }
            self.solve_class(class, Side::Left, &mut values)?;
            self.visit_outgoing_transitions(class, |from, to, weight| {
                values[to] = values[to] + values[from] * weight;
            });
        }
        Ok(values)
    }

    /// Returns the stationary distribution of the closed `class`, in the order of its members. For
    /// a periodic class it is the long-run fraction of time in each state.
    ///
    /// # Errors
    ///
    /// Fails if the class exceeds the memory or size limit, or the solver does not converge.
    pub fn compute_stationary_distribution(&mut self, class: usize) -> Result<Vec<Wide>, Error> {
        if self.get_class_size(class) == 1 {
            return Ok(vec![Wide::ONE]);
        }
        let options = self.options;
        self.get_class_system(class).compute_stationary_distribution(&options)
    }

    /// Returns the probability of each state under the stationary distribution of its class; zero
    /// unless the class is closed.
    ///
    /// # Errors
    ///
    /// Fails if [`Self::compute_stationary_distribution`] fails for a closed class.
    pub fn compute_stationary_distributions(&mut self) -> Result<Vec<Wide>, Error> {
        let mut probabilities = vec![Wide::ZERO; self.chain.states()];
        for class in 0..self.classes.get_class_count() {
            if self.is_closed(class) {
                let distribution = self.compute_stationary_distribution(class)?;
                self.scatter_values(class, distribution, &mut probabilities);
            }
        }
        Ok(probabilities)
    }

    pub(crate) fn get_options(&self) -> &Options {
        &self.options
    }

    /// Returns whether the class of `state` is closed.
    pub(crate) fn is_recurrent(&self, state: usize) -> bool {
        self.is_closed(self.classes.get_class_index(state))
    }

    /// Returns for each state whether a class that satisfies `is_target_class` is reachable from
    /// it.
    pub(crate) fn compute_reachability(
        &self,
        is_target_class: impl Fn(usize) -> bool,
    ) -> Vec<bool> {
        let classes = &self.classes;
        let mut reaches_target = vec![false; classes.get_class_count()];
        for class in (0..reaches_target.len()).rev() {
            let mut outgoing =
                classes.iter_outgoing_transitions(self.chain.get_transitions(), class);
            reaches_target[class] = is_target_class(class)
                || outgoing.any(|(_, to, _)| reaches_target[classes.get_class_index(to)]);
        }
        (0..self.chain.states())
            .map(|state| reaches_target[classes.get_class_index(state)])
            .collect()
    }

    /// Returns the predicted cost of a solve with a positive killing rate, or `None` if any class
    /// is solved iteratively.
    pub(crate) fn estimate_elimination_cost(&mut self) -> Result<Option<SolveCost>, Error> {
        let options = self.options;
        let transition_count = self.chain.get_transitions().get_values().len();
        let mut cost = SolveCost {
            factor_seconds: 0.0,
            solve_seconds: RESOLVENT_SECONDS_PER_STATE * self.chain.states() as f64
                + RESOLVENT_SECONDS_PER_TRANSITION * transition_count as f64,
        };
        for class in 0..self.classes.get_class_count() {
            if self.get_class_size(class) > 1 {
                let Some(plan) = self.get_class_system(class).get_plan(&options)? else {
                    return Ok(None);
                };
                cost.factor_seconds += plan.estimate_factor_seconds();
                cost.solve_seconds += plan.estimate_solve_seconds();
            }
        }
        Ok(Some(cost))
    }

    fn get_class_size(&self, class: usize) -> usize {
        self.classes.iter_members(class).len()
    }

    fn is_boundary(&self, class: usize) -> bool {
        self.is_closed(class) && self.killing_rate.is_zero()
    }

    fn is_zero_on_class(&self, class: usize, values: &[Wide]) -> bool {
        self.classes.iter_members(class).all(|state| values[state].is_zero())
    }

    /// Copies `class_values`, which follow the members of `class`, to their states in `values`.
    fn scatter_values(&self, class: usize, class_values: Vec<Wide>, values: &mut [Wide]) {
        for (state, value) in self.classes.iter_members(class).zip(class_values) {
            values[state] = value;
        }
    }

    fn get_class_system(&mut self, class: usize) -> &mut ClassSystem<'a> {
        self.class_systems[class].get_or_insert_with(|| {
            let (transitions, exits) = class::restrict_to_class(
                self.chain,
                self.chain.get_exits(),
                &self.classes,
                &self.local_indices,
                class,
            );
            Box::new(ClassSystem::new(transitions, exits))
        })
    }

    /// Replaces the right-hand side of `class` in `values` by the solution of its system.
    fn solve_class(&mut self, class: usize, side: Side, values: &mut [Wide]) -> Result<(), Error> {
        let killing_rate = self.killing_rate;
        let class_size = self.get_class_size(class);
        let first_state = self.classes.iter_members(class).next().expect("classes are not empty");
        if class_size == 1 {
            values[first_state] /= Wide::from(self.chain.get_outflow(first_state)) + killing_rate;
            return Ok(());
        }
        let options = self.options;
        let mut source = std::mem::take(&mut self.scratch_buffer);
        source.clear();
        source.extend(self.classes.iter_members(class).map(|state| values[state]));
        let is_contiguous =
            self.classes.iter_members(class).last() == Some(first_state + class_size - 1);
        let system = self.get_class_system(class);
        if is_contiguous {
            let solution = &mut values[first_state..][..class_size];
            system.solve_system(side, killing_rate, &source, solution, &options)?;
        } else {
            let mut solution = vec![Wide::ZERO; class_size];
            system.solve_system(side, killing_rate, &source, &mut solution, &options)?;
            self.scatter_values(class, solution, values);
        }
        self.scratch_buffer = source;
        Ok(())
    }

    /// Calls `visit` with the source, the target and the weight of each transition out of `class`.
    fn visit_outgoing_transitions(
        &mut self,
        class: usize,
        mut visit: impl FnMut(usize, usize, f64),
    ) {
        let iter_outgoing =
            || self.classes.iter_outgoing_transitions(self.chain.get_transitions(), class);
        if self.get_class_size(class) < MIN_CACHED_CLASS_SIZE {
            // Internal iteration compiles the nested iterator to plain loops.
            iter_outgoing().for_each(|(from, to, weight)| visit(from, to, weight));
            return;
        }
        let cached_transitions =
            self.outgoing_transitions.entry(class).or_insert_with(|| iter_outgoing().collect());
        for &(from, to, weight) in cached_transitions.iter() {
            visit(from, to, weight);
        }
    }
}
