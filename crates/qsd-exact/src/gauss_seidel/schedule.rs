//! The partition of the states into strips, and of the strips into stages that run in parallel.
//!
//! Strips depend only on the number of states, and the strips of one stage have no transition
//! between them. The iteration is therefore exact Gauss–Seidel, with the same result on any number
//! of threads.

use std::ops::Range;

use super::strip::{AtomicF64, Direction, Strip};
use crate::parallel::map_items;

/// The smallest number of states in a strip, except the first.
const MIN_STRIP_LENGTH: usize = 1 << 14;
const MAX_STRIPS: usize = 32;
/// The strips keep their order if a stage then has at least this many of them on average.
const MIN_STRIPS_PER_ORDERED_STAGE: usize = 2;

/// The strips of a class, in the order of a forward pass.
#[derive(Debug)]
pub(super) struct StripSchedule {
    strips: Vec<Strip>,
    /// The ranges of `strips` that run in parallel.
    stages: Vec<Range<usize>>,
}

impl StripSchedule {
    /// Returns the schedule of the states with `outflows`. `iter_row` returns the target and weight
    /// of each transition from a state.
    pub(super) fn new<I: Iterator<Item = (usize, f64)>>(
        outflows: &[f64],
        iter_row: impl Fn(usize) -> I + Sync,
    ) -> StripSchedule {
        let layout = StripLayout::new(outflows.len());
        // Listing the transitions between strips first saves each strip from reading all rows.
        let mut strip_indices: Vec<usize> = (0..layout.strip_count).collect();
        let crossings =
            map_items(&mut strip_indices, |&mut strip| layout.list_crossings(strip, &iter_row));
        let strip_stages = assign_stages(layout.strip_count, |first, second| {
            !crossings[first][second].is_empty() || !crossings[second][first].is_empty()
        });
        strip_indices.sort_by_key(|&strip| strip_stages[strip]);

        let strips = map_items(&mut strip_indices, |&mut strip| {
            Strip::new(layout.get_states(strip), outflows, |builder| {
                for (source_crossings, &source_stage) in crossings.iter().zip(&strip_stages) {
                    let is_source_later = source_stage > strip_stages[strip];
                    for &Crossing { source, target, weight } in &source_crossings[strip] {
                        builder.add_transition(source, target as usize, is_source_later, weight);
                    }
                }
                for source in layout.get_states(strip) {
                    for (target, weight) in iter_row(source) {
                        if layout.get_strip_index(target) == strip {
                            builder.add_transition(source as u32, target, source > target, weight);
                        }
                    }
                }
            })
        });
        let mut stages = Vec::new();
        let mut stage_start = 0;
        for stage in
            strip_indices.chunk_by(|&first, &second| strip_stages[first] == strip_stages[second])
        {
            stages.push(stage_start..stage_start + stage.len());
            stage_start += stage.len();
        }
        StripSchedule { strips, stages }
    }

    /// Returns one accumulator for each strip, computed in parallel. `create_accumulator` receives
    /// the strip's states. `visit_transition` receives the source, target and coefficient of each
    /// transition into them.
    pub(super) fn fold_transitions<T: Send>(
        &mut self,
        create_accumulator: impl Fn(Range<usize>) -> T + Sync + Send,
        visit_transition: impl Fn(&mut T, usize, usize, &mut f64) + Sync + Send,
    ) -> Vec<T> {
        map_items(&mut self.strips, |strip| {
            let mut accumulator = create_accumulator(strip.states.clone());
            strip.visit_transitions(|source, target, coefficient| {
                visit_transition(&mut accumulator, source, target, coefficient);
            });
            accumulator
        })
    }

    /// Sets `unknowns` to the result of a forward and a backward pass from `iterate`.
    pub(super) fn run_passes(&mut self, decay_rate: f64, iterate: &[f64], unknowns: &[AtomicF64]) {
        map_items(&mut self.strips, |strip| {
            let values = &iterate[strip.states.clone()];
            for (unknown, &value) in unknowns[strip.states.clone()].iter().zip(values) {
                unknown.set_value(value);
            }
        });
        map_items(&mut self.strips, |strip| strip.cache_backward_inflows(unknowns));
        let forward_stages = self.stages.iter().map(|stage| (stage, Direction::Forward));
        let backward_stages = self.stages.iter().rev().map(|stage| (stage, Direction::Backward));
        for (stage, direction) in forward_stages.chain(backward_stages) {
            map_items(&mut self.strips[stage.clone()], |strip| {
                strip.run_pass(direction, decay_rate, unknowns);
            });
        }
    }
}

/// A transition between two strips.
#[derive(Clone, Copy)]
struct Crossing {
    source: u32,
    target: u32,
    weight: f64,
}

/// The boundaries of the strips. Their length is a power of two and they are aligned to the last
/// state, which matches the structure of a chain whose states are subsets of sites.
#[derive(Clone, Copy)]
struct StripLayout {
    strip_count: usize,
    log2_length: u32,
    /// The number of states by which the first strip is shorter than the others.
    padding: usize,
}

impl StripLayout {
    fn new(state_count: usize) -> StripLayout {
        let length = state_count.div_ceil(MAX_STRIPS).max(MIN_STRIP_LENGTH).next_power_of_two();
        let strip_count = state_count.div_ceil(length);
        StripLayout {
            strip_count,
            log2_length: length.ilog2(),
            padding: strip_count * length - state_count,
        }
    }

    #[inline(always)]
    fn get_states(self, strip: usize) -> Range<usize> {
        let start = (strip << self.log2_length).saturating_sub(self.padding);
        start..((strip + 1) << self.log2_length) - self.padding
    }

    #[inline(always)]
    fn get_strip_index(self, state: usize) -> usize {
        (state + self.padding) >> self.log2_length
    }

    /// Returns the transitions from `strip` to each other strip.
    fn list_crossings<I: Iterator<Item = (usize, f64)>>(
        self,
        strip: usize,
        iter_row: &impl Fn(usize) -> I,
    ) -> Vec<Vec<Crossing>> {
        let mut crossings = vec![Vec::new(); self.strip_count];
        for source in self.get_states(strip) {
            for (target, weight) in iter_row(source) {
                let target_strip = self.get_strip_index(target);
                if target_strip != strip {
                    let crossing =
                        Crossing { source: source as u32, target: target as u32, weight };
                    crossings[target_strip].push(crossing);
                }
            }
        }
        crossings
    }
}

/// Returns the stage of each strip, such that adjacent strips have different stages.
///
/// The states' own order converges fastest, so it is kept if it leaves enough parallelism.
/// Otherwise the strips are colored greedily.
fn assign_stages(strip_count: usize, are_adjacent: impl Fn(usize, usize) -> bool) -> Vec<usize> {
    // `select_stage` receives the stages of the earlier adjacent strips.
    let color_strips = |select_stage: &dyn Fn(&[usize]) -> usize| {
        let mut stages = Vec::with_capacity(strip_count);
        for strip in 0..strip_count {
            let neighbors = (0..strip).filter(|&other| are_adjacent(other, strip));
            let used_stages: Vec<usize> = neighbors.map(|other| stages[other]).collect();
            stages.push(select_stage(&used_stages));
        }
        stages
    };
    let ordered_stages =
        color_strips(&|used_stages| used_stages.iter().max().map_or(0, |last| last + 1));
    if ordered_stages.iter().all(|stage| MIN_STRIPS_PER_ORDERED_STAGE * stage < strip_count) {
        return ordered_stages;
    }
    color_strips(&|used_stages| {
        (0..strip_count).find(|stage| !used_stages.contains(stage)).unwrap_or(0)
    })
}
