//! Comparison of a state's choices under one policy's values, term by term.
//!
//! Every threshold is relative to the terms that the two choices involve, so a large value
//! elsewhere in the process does not affect it. An `f64` screening test decides most comparisons.
//! The others use differences of values and of probabilities, in which equal terms cancel exactly.

use std::cmp::Ordering;

use qsd_core::Wide;

use crate::process::DecisionProcess;
use crate::term::Term;
use crate::tracked_value::TrackedValue;

/// The screen's margin, in units of the comparison's, which covers the rounding of long sums.
const SCREEN_MARGIN_FACTOR: f64 = 16.0;
/// Screened values closer than this may have underflowed.
const SCREEN_UNDERFLOW: f64 = 1e-290;
/// A tie is established once its uncertainty is this fraction of the terms that were compared.
const TIE_TOLERANCE: f64 = 1e-9;

/// A value and its magnitude in `f64`.
#[derive(Clone, Copy)]
pub(crate) struct ScreenValue {
    pub(crate) value: f64,
    pub(crate) magnitude: f64,
}

/// Returns the first term that is not constant, in `f64`.
pub(crate) fn build_screen(terms: &[Term]) -> Vec<ScreenValue> {
    let to_screen_value = |tracked: &TrackedValue| ScreenValue {
        value: tracked.value.to_f64(),
        magnitude: tracked.magnitude.to_f64(),
    };
    let term = if terms[0].is_constant() { &terms[1] } else { &terms[0] };
    term.values.iter().map(to_screen_value).collect()
}

/// A sum of tracked values.
#[derive(Clone, Copy, Default)]
struct TrackedSum {
    total: TrackedValue,
    /// The sum of the absolute values of the summands, without the cancellation within each.
    scale: Wide,
}

impl TrackedSum {
    fn add_summand(&mut self, summand: TrackedValue) {
        self.total += summand;
        self.scale += summand.value.abs();
    }

    fn subtract_sum(&mut self, other: TrackedSum) {
        self.total += -other.total;
        self.scale += other.scale;
    }
}

/// The result of comparing the choices of one state.
#[derive(Clone, Copy)]
pub(crate) struct Selection {
    pub(crate) choice: usize,
    /// Whether some tie may be an artefact of cancellation.
    pub(crate) is_undecided: bool,
}

/// Selects the best choice of a state, given the values of the current policy.
pub(crate) struct ActionComparator<'a> {
    pub(crate) process: &'a DecisionProcess,
    pub(crate) discount: f64,
    /// The value of each state in the screening test.
    pub(crate) screen: &'a [ScreenValue],
    /// Whether the immediate cost belongs to the term in `screen`.
    pub(crate) screen_includes_cost: bool,
    /// With no terms, a comparison that the screen does not decide is a tie.
    pub(crate) terms: &'a [Term],
    /// The relative error below which a difference is not significant.
    pub(crate) margin: f64,
}

impl ActionComparator<'_> {
    /// Returns the best choice of `state`. `current` is replaced only by a significantly better
    /// one.
    #[inline]
    pub(crate) fn select_choice(&self, state: usize, current: usize) -> Selection {
        let mut selection = Selection { choice: current, is_undecided: false };
        let mut best_value = self.compute_screen_value(current);
        for choice in self.process.get_choice_range(state).filter(|&choice| choice != current) {
            let value = self.compute_screen_value(choice);
            let difference = value.value - best_value.value;
            let magnitude = value.magnitude + best_value.magnitude;
            let threshold = SCREEN_MARGIN_FACTOR * self.margin * magnitude + SCREEN_UNDERFLOW;
            // An overflow makes this condition false, which selects the exact comparison.
            let is_better = if difference.abs() > threshold {
                difference < 0.0
            } else {
                self.compare_choices(state, current, choice, &mut selection).is_lt()
            };
            if is_better {
                selection.choice = choice;
                best_value = value;
            }
        }
        selection
    }

    /// Returns the Bellman backup of the screen for `choice`.
    #[inline(always)]
    fn compute_screen_value(&self, choice: usize) -> ScreenValue {
        let mut value = 0.0;
        let mut magnitude = 0.0;
        for (next_state, probability) in self.process.transitions.iter_row(choice) {
            let successor = self.screen[next_state];
            value += probability * successor.value;
            magnitude += probability * successor.magnitude;
        }
        let cost = if self.screen_includes_cost { self.process.costs[choice] } else { 0.0 };
        ScreenValue {
            value: cost + self.discount * value,
            magnitude: cost.abs() + self.discount * magnitude,
        }
    }

    /// Compares `choice` with `selection.choice`, and records any undecided tie in `selection`.
    fn compare_choices(
        &self,
        state: usize,
        current: usize,
        choice: usize,
        selection: &mut Selection,
    ) -> Ordering {
        for (term_index, term) in self.terms.iter().enumerate() {
            if term.is_constant() {
                continue;
            }
            // The current choice satisfies the evaluation equation, so its residual is exactly
            // zero.
            let compute_residual = |choice: usize| {
                if choice == current {
                    TrackedSum::default()
                } else {
                    self.compute_residual(term_index, state, choice)
                }
            };
            let mut residual_difference = compute_residual(choice);
            residual_difference.subtract_sum(compute_residual(selection.choice));
            let direct_difference = self.compute_advantage(term, state, choice, selection.choice);
            let advantage =
                if residual_difference.total.magnitude < direct_difference.total.magnitude {
                    residual_difference.total
                } else {
                    direct_difference.total
                };
            let scale = residual_difference.scale.min(direct_difference.scale);
            let uncertainty = advantage.magnitude * self.margin;
            if advantage.value.abs() > uncertainty {
                return if advantage.value.is_positive() {
                    Ordering::Greater
                } else {
                    Ordering::Less
                };
            }
            selection.is_undecided |= uncertainty > scale * TIE_TOLERANCE;
        }
        Ordering::Equal
    }

    /// Returns the residual of one term's evaluation equation if `choice` is selected in `state`.
    fn compute_residual(&self, term_index: usize, state: usize, choice: usize) -> TrackedSum {
        let term = &self.terms[term_index];
        let mut residual = TrackedSum::default();
        if term.includes_cost {
            residual.add_summand(self.process.costs[choice].into());
        }
        residual.add_summand(match term_index.checked_sub(1) {
            Some(previous_index) => -self.terms[previous_index].values[state],
            None => term.values[state] * (self.discount - 1.0).into(),
        });
        for (next_state, probability) in self.process.transitions.iter_row(choice) {
            residual.add_summand(
                term.compute_difference(next_state, state) * (self.discount * probability).into(),
            );
        }
        residual
    }

    /// Returns the value of `choice` minus that of `baseline` in `term`. Equal costs and equal
    /// transition probabilities cancel exactly.
    fn compute_advantage(
        &self,
        term: &Term,
        state: usize,
        choice: usize,
        baseline: usize,
    ) -> TrackedSum {
        let transitions = &self.process.transitions;
        let cost = self.process.costs[choice];
        let baseline_cost = self.process.costs[baseline];
        let mut advantage = TrackedSum::default();
        if term.includes_cost && cost != baseline_cost {
            advantage.add_summand(TrackedValue::from(cost) - baseline_cost.into());
        }
        // A self-loop's probability is the remainder of its row, so its difference must be zero.
        let has_self_loop = transitions.get_entry(choice, state) > 0.0
            || transitions.get_entry(baseline, state) > 0.0;
        let origin =
            if has_self_loop { state } else { self.find_most_probable_successor(baseline) };
        let mut add_successor = |next_state: usize, probability: f64, baseline_probability: f64| {
            if probability != baseline_probability {
                let difference = term.compute_difference(next_state, origin) * self.discount.into();
                advantage.add_summand(difference * (probability - baseline_probability).into());
                // This summand accounts for the rounding error of the probabilities themselves.
                advantage.add_summand(TrackedValue {
                    value: Wide::ZERO,
                    magnitude: difference.value.abs() * probability.min(baseline_probability),
                });
            }
        };
        for (next_state, probability) in transitions.iter_row(choice) {
            add_successor(next_state, probability, transitions.get_entry(baseline, next_state));
        }
        for (next_state, baseline_probability) in transitions.iter_row(baseline) {
            if transitions.get_entry(choice, next_state) == 0.0 {
                add_successor(next_state, 0.0, baseline_probability);
            }
        }
        advantage
    }

    fn find_most_probable_successor(&self, choice: usize) -> usize {
        let (successor, _) = (self.process.transitions.iter_row(choice))
            .max_by(|(_, left), (_, right)| left.total_cmp(right))
            .expect("a choice has a successor");
        successor
    }
}
