//! Policy iteration (Howard 1960), with choices compared term by term: by gain, then by bias, and
//! for the total cost by one more term, which distinguishes a zero-cost cycle from a costly exit.
//!
//! An iteration costs one elimination, and two more for each reference state that it needs. A
//! choice is replaced only if another is better by more than the rounding error. The result is
//! converged only if the final policy satisfies the optimality equations in every state.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use qsd_core::Stop;
use qsd_exact::Options;

use crate::action_comparator::{ActionComparator, ScreenValue, build_screen};
use crate::error::Error;
use crate::evaluation::build_plan;
use crate::objective::Objective;
use crate::plan::Plan;
use crate::policy::Policy;
use crate::policy_values::PolicyValues;
use crate::process::DecisionProcess;

/// The most policy evaluations.
const MAX_EVALUATIONS: usize = 10_000;
/// The number of Bellman backups before the first evaluation and, with a discount, between
/// evaluations. Together they cost less than one elimination, and save several.
const LOOKAHEAD_ITERATIONS: usize = 12;
/// If a policy recurs, or this many consecutive evaluations change no value, the solves are less
/// accurate than assumed and the comparison margin is multiplied by [`MARGIN_GROWTH_FACTOR`].
const MAX_STALLED_EVALUATIONS: usize = 4;
const MARGIN_GROWTH_FACTOR: f64 = 8.0;
/// With a larger margin than this, the optimality equations are not considered verified.
const MAX_MARGIN: f64 = 1e-9;
/// A value that changes by less than this fraction of its magnitude is unchanged.
const STALL_TOLERANCE: f64 = 1e-11;

/// Returns an optimal policy and its exact values.
///
/// # Errors
/// [`Error::UnboundedTotal`] if the optimal total cost decreases without bound from some state, or
/// is infinite from every state that has a choice; [`Error::InvalidDiscount`]; or [`Error::Exact`]
/// if a linear solve fails within the limits of `options`.
pub fn policy_iteration(
    process: &DecisionProcess,
    objective: Objective,
    options: &Options,
) -> Result<Plan, Error> {
    let discount = objective.get_discount()?;
    let values = apply_lookahead(process, discount, vec![0.0; process.get_state_count()]);
    iterate_policy(process, process.select_greedy_choices(discount, &values), objective, options)
}

/// Alternates evaluation and improvement, from the initial choice of each state in `choices`.
pub(crate) fn iterate_policy(
    process: &DecisionProcess,
    mut choices: Vec<Option<usize>>,
    objective: Objective,
    options: &Options,
) -> Result<Plan, Error> {
    let discount = objective.get_discount()?;
    let mut stall_detector = StallDetector::default();
    let mut improved_choices = Vec::new();
    let mut evaluation_count = 0;
    loop {
        let policy = Policy::from_choices(process, choices.iter().copied().flatten());
        let mut values = PolicyValues::from_policy(process, &policy, objective, options)?;
        evaluation_count += 1;
        let margin = stall_detector.update_margin(&choices, &values);
        let has_stalled = stall_detector.growth_count > 0;
        let screen = build_screen(&values.terms);
        let comparator = ActionComparator {
            process,
            discount,
            screen: &screen,
            screen_includes_cost: discount < 1.0 || values.terms[0].is_constant(),
            terms: &[],
            margin,
        };
        let is_decided = improve_choices(
            &comparator,
            &mut values,
            &choices,
            has_stalled,
            &mut improved_choices,
        )?;

        let is_stable = improved_choices == choices;
        if is_stable || evaluation_count == MAX_EVALUATIONS || margin > MAX_MARGIN {
            let is_optimal = is_stable && is_decided && margin <= MAX_MARGIN;
            let stop = if is_optimal { Stop::Converged } else { Stop::NotConverged };
            let plan = build_plan(process, policy, &values, objective)?;
            return Ok(Plan { evaluation_count, stop, ..plan });
        }
        if discount < 1.0 && !values.has_remote_states() && !has_stalled {
            improve_by_lookahead(&comparator, &improved_choices, &mut choices);
        } else {
            std::mem::swap(&mut choices, &mut improved_choices);
        }
    }
}

/// Writes the improvement of `choices` under their `values` to `improved_choices`, and adds the
/// reference states that the comparisons need. Returns whether all remote states were decided.
fn improve_choices(
    comparator: &ActionComparator,
    values: &mut PolicyValues,
    choices: &[Option<usize>],
    has_stalled: bool,
    improved_choices: &mut Vec<Option<usize>>,
) -> Result<bool, Error> {
    let process = comparator.process;
    let select_choice = |values: &PolicyValues, state: usize| {
        let comparator = ActionComparator { terms: &values.terms, ..*comparator };
        choices[state].map(|current| comparator.select_choice(state, current))
    };
    let is_undecided = |values: &PolicyValues, state: usize| {
        select_choice(values, state).is_some_and(|selection| selection.is_undecided)
    };
    let select_all_choices = |values: &PolicyValues, selected_choices: &mut Vec<Option<usize>>| {
        process.map_states(selected_choices, |state| {
            select_choice(values, state).map(|selection| selection.choice)
        });
    };
    let is_decided = values.add_references(is_undecided)?;
    select_all_choices(values, improved_choices);
    let needs_tie_resolution = improved_choices == choices || has_stalled;
    if needs_tie_resolution && values.resolve_ties(process, is_undecided)? {
        select_all_choices(values, improved_choices);
    }
    Ok(is_decided)
}

/// Writes to `improved_choices` the improvement of `choices` under a lookahead from the screen of
/// `comparator`. Bellman backups of a policy's values only decrease them, so this is an
/// improvement.
fn improve_by_lookahead(
    comparator: &ActionComparator,
    choices: &[Option<usize>],
    improved_choices: &mut Vec<Option<usize>>,
) {
    let ActionComparator { process, discount, screen, .. } = *comparator;
    let values = screen.iter().map(|entry| entry.value).collect();
    let lookahead_values = apply_lookahead(process, discount, values);
    let lookahead_screen: Vec<ScreenValue> = (lookahead_values.into_iter().zip(screen))
        .map(|(value, entry)| ScreenValue { value, magnitude: entry.magnitude.max(value.abs()) })
        .collect();
    let comparator = ActionComparator { screen: &lookahead_screen, ..*comparator };
    process.map_states(improved_choices, |state| {
        choices[state].map(|current| comparator.select_choice(state, current).choice)
    });
}

/// Returns `values` after [`LOOKAHEAD_ITERATIONS`] Bellman backups.
fn apply_lookahead(process: &DecisionProcess, discount: f64, mut values: Vec<f64>) -> Vec<f64> {
    let mut next_values = Vec::new();
    for _ in 0..LOOKAHEAD_ITERATIONS {
        process.map_states(&mut next_values, |state| {
            process.find_greedy_choice(state, discount, &values).map_or(0.0, |greedy| greedy.value)
        });
        std::mem::swap(&mut values, &mut next_values);
    }
    values
}

/// Detects iterations that are driven by rounding error, and widens the comparison margin.
#[derive(Default)]
struct StallDetector {
    policy_hashes: HashSet<u64>,
    /// The last term of the previous evaluation.
    previous_values: Option<Vec<ScreenValue>>,
    /// The number of consecutive evaluations that changed no value.
    stalled_count: usize,
    /// The number of times that the margin has been widened.
    growth_count: i32,
}

impl StallDetector {
    /// Records the evaluation of `choices`, and returns the margin for comparisons under `values`.
    fn update_margin(&mut self, choices: &[Option<usize>], values: &PolicyValues) -> f64 {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(choices);
        let is_repeated = !self.policy_hashes.insert(hash);
        let current_values = build_screen(&values.terms[values.terms.len() - 1..]);
        let is_unchanged = |(current, previous): (&ScreenValue, &ScreenValue)| {
            (current.value - previous.value).abs() <= STALL_TOLERANCE * current.magnitude
        };
        let is_stalled = (self.previous_values.as_ref())
            .is_some_and(|previous| current_values.iter().zip(previous).all(is_unchanged));
        self.previous_values = Some(current_values);
        self.stalled_count = if is_stalled { self.stalled_count + 1 } else { 0 };
        if is_repeated || self.stalled_count == MAX_STALLED_EVALUATIONS {
            self.growth_count += 1;
            self.stalled_count = 0;
        }
        values.relative_error * MARGIN_GROWTH_FACTOR.powi(self.growth_count)
    }
}
