//! A strip: a range of states with their incoming transitions, and Gauss–Seidel passes over it.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Unknowns are clamped between this and its reciprocal until they are rescaled.
const MAX_UNKNOWN: f64 = 1e120;
/// The number of transitions in a [`TransitionGroup`].
const GROUP_SIZE: usize = 4;

/// An unknown that one thread writes while other threads read other unknowns. Concurrent strips
/// have no transition between them, so no value depends on timing.
#[derive(Debug, Default)]
pub(super) struct AtomicF64(AtomicU64);

impl AtomicF64 {
    #[inline(always)]
    pub(super) fn get_value(&self) -> f64 {
        f64::from_bits(self.0.load(Relaxed))
    }

    #[inline(always)]
    pub(super) fn set_value(&self, value: f64) {
        self.0.store(value.to_bits(), Relaxed);
    }
}

/// The direction of a pass over the states. A pass reads the transitions from the states that it
/// has already updated, so this also indexes the two triangles of the matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    /// In increasing order, reading the transitions from earlier states.
    Forward,
    /// In decreasing order, reading the transitions from later states.
    Backward,
}

impl Direction {
    const ALL: [Direction; 2] = [Direction::Forward, Direction::Backward];
}

/// Some transitions into one state, padded with zero coefficients. A fixed size avoids the branch
/// mispredictions of short loops of varying length.
#[derive(Clone, Copy, Debug, Default)]
struct TransitionGroup {
    sources: [u32; GROUP_SIZE],
    /// Each weight divided by its target's outflow, scaled by the two states' exponents.
    coefficients: [f64; GROUP_SIZE],
}

/// The transitions into the states of a strip that a pass in one [`Direction`] reads.
#[derive(Clone, Debug)]
struct Triangle {
    /// The index of each state's first group, followed by the number of groups.
    group_offsets: Vec<u32>,
    groups: Vec<TransitionGroup>,
}

impl Triangle {
    #[inline(always)]
    fn get_group_range(&self, local_index: usize) -> Range<usize> {
        self.group_offsets[local_index] as usize..self.group_offsets[local_index + 1] as usize
    }

    /// Returns the inflow of the state at `local_index` from `unknowns`, divided by its outflow.
    #[inline(always)]
    fn compute_inflow(&self, local_index: usize, unknowns: &[AtomicF64]) -> f64 {
        self.groups[self.get_group_range(local_index)].iter().fold(0.0, |sum, group| {
            let compute_term = |lane: usize| {
                unknowns[group.sources[lane] as usize].get_value() * group.coefficients[lane]
            };
            sum + ((compute_term(0) + compute_term(1)) + (compute_term(2) + compute_term(3)))
        })
    }
}

/// The terms of one state's equation besides the triangle that a pass reads.
#[derive(Clone, Copy, Debug)]
struct StateTerms {
    /// The reciprocal of the outflow.
    holding_time: f64,
    /// The inflow from the other triangle, which the previous pass computed.
    cached_inflow: f64,
}

/// A range of states that one thread updates.
#[derive(Debug)]
pub(super) struct Strip {
    pub(super) states: Range<usize>,
    /// Indexed by [`Direction`].
    triangles: [Triangle; 2],
    state_terms: Vec<StateTerms>,
}

impl Strip {
    /// Returns the strip of `states`. `add_transitions` must add every transition into them to the
    /// builder. It is called twice: to count the transitions, and to store them.
    pub(super) fn new(
        states: Range<usize>,
        outflows: &[f64],
        add_transitions: impl Fn(&mut StripBuilder),
    ) -> Strip {
        let state_terms = outflows[states.clone()]
            .iter()
            .map(|outflow| StateTerms { holding_time: outflow.recip(), cached_inflow: 0.0 })
            .collect();
        let triangles =
            std::array::from_fn(|_| Triangle { group_offsets: vec![0], groups: Vec::new() });
        let mut builder = StripBuilder {
            cursors: vec![[0; 2]; states.len()],
            strip: Strip { states, triangles, state_terms },
            is_allocated: false,
        };
        add_transitions(&mut builder);
        builder.allocate_groups();
        add_transitions(&mut builder);
        builder.strip
    }

    /// Computes each state's inflow from later states, which a forward pass needs.
    pub(super) fn cache_backward_inflows(&mut self, unknowns: &[AtomicF64]) {
        let triangle = &self.triangles[Direction::Backward as usize];
        for (local_index, terms) in self.state_terms.iter_mut().enumerate() {
            terms.cached_inflow = triangle.compute_inflow(local_index, unknowns);
        }
    }

    /// Solves each state's balance equation with `decay_rate` for its unknown, in `direction`.
    pub(super) fn run_pass(
        &mut self,
        direction: Direction,
        decay_rate: f64,
        unknowns: &[AtomicF64],
    ) {
        let triangle = &self.triangles[direction as usize];
        let own_unknowns = &unknowns[self.states.clone()];
        let is_forward = direction == Direction::Forward;
        for step in 0..own_unknowns.len() {
            let local_index = if is_forward { step } else { own_unknowns.len() - 1 - step };
            let inflow = triangle.compute_inflow(local_index, unknowns);
            let StateTerms { holding_time, cached_inflow } = self.state_terms[local_index];
            let unknown = &own_unknowns[local_index];
            let value = decay_rate * holding_time * unknown.get_value() + cached_inflow + inflow;
            let is_in_range = (1.0 / MAX_UNKNOWN..MAX_UNKNOWN).contains(&value);
            unknown.set_value(if is_in_range { value } else { clamp_unknown(value) });
            self.state_terms[local_index].cached_inflow = inflow;
        }
    }

    /// Calls `visit_transition` with the source, target and coefficient of each incoming
    /// transition.
    #[inline(always)]
    pub(super) fn visit_transitions(
        &mut self,
        mut visit_transition: impl FnMut(usize, usize, &mut f64),
    ) {
        for triangle in &mut self.triangles {
            for (local_index, target) in self.states.clone().enumerate() {
                let group_range = triangle.get_group_range(local_index);
                for group in &mut triangle.groups[group_range] {
                    for (coefficient, source) in group.coefficients.iter_mut().zip(group.sources) {
                        if *coefficient > 0.0 {
                            visit_transition(source as usize, target, coefficient);
                        }
                    }
                }
            }
        }
    }
}

/// Returns `value` clamped to the range of an unknown. It is not inlined, so that the comparison
/// stays out of a pass's chain of dependent operations.
#[cold]
#[inline(never)]
fn clamp_unknown(value: f64) -> f64 {
    value.clamp(1.0 / MAX_UNKNOWN, MAX_UNKNOWN)
}

/// Counts the transitions into a strip on a first pass, and stores them on a second.
pub(super) struct StripBuilder {
    strip: Strip,
    /// For each state and [`Direction`]: on the first pass, the number of transitions so far; on
    /// the second, the index of the next free lane in the triangle's groups.
    cursors: Vec<[u32; 2]>,
    is_allocated: bool,
}

impl StripBuilder {
    /// Adds a transition. `is_source_later` is whether a forward pass updates `source` after
    /// `target`.
    #[inline(always)]
    pub(super) fn add_transition(
        &mut self,
        source: u32,
        target: usize,
        is_source_later: bool,
        weight: f64,
    ) {
        let local_index = target - self.strip.states.start;
        let direction = if is_source_later { Direction::Backward } else { Direction::Forward };
        let cursor = &mut self.cursors[local_index][direction as usize];
        if self.is_allocated {
            let triangle = &mut self.strip.triangles[direction as usize];
            let group = &mut triangle.groups[*cursor as usize / GROUP_SIZE];
            let lane = *cursor as usize % GROUP_SIZE;
            let holding_time = self.strip.state_terms[local_index].holding_time;
            group.sources[lane] = source;
            group.coefficients[lane] = (weight * holding_time).max(f64::MIN_POSITIVE);
        }
        *cursor += 1;
    }

    /// Allocates the groups for the counted transitions, and sets each cursor to its first lane.
    fn allocate_groups(&mut self) {
        for direction in Direction::ALL {
            let triangle = &mut self.strip.triangles[direction as usize];
            triangle.group_offsets.reserve_exact(self.cursors.len());
            let mut group_count = 0;
            for cursors in &mut self.cursors {
                let first_lane = GROUP_SIZE as u32 * group_count;
                let transition_count =
                    std::mem::replace(&mut cursors[direction as usize], first_lane);
                group_count += transition_count.div_ceil(GROUP_SIZE as u32);
                triangle.group_offsets.push(group_count);
            }
            triangle.groups = vec![TransitionGroup::default(); group_count as usize];
        }
        self.is_allocated = true;
    }
}
