//! The exact value of a policy, by subtraction-free elimination.
//!
//! Without a discount the value is a series (Miller and Veinott 1969): the *gain* `g = P*c`, the
//! long-run average; the *bias* `h`, with `(I − P)h = c − g` and `P*h = 0`; then `w`, with
//! `(I − P)w = −h`. Where the gain is zero, the bias is the total cost.
//!
//! A difference between neighbouring states has an error of about `ε` times the cost times the
//! number of jumps until a *pinned* state or an exit. Each closed class has one pinned state. Where
//! that number is too large, a reference state is pinned in the metastable set responsible, the
//! longest-lived first, and the terms are solved again relative to it. References also resolve the
//! final policy's ties, where an advantage below rounding could accumulate over a long cycle that
//! only another policy has.

use qsd_core::{Chain, Wide};
use qsd_exact::{Options, Resolvent};

use crate::closed_classes::{CesaroLimit, ClosedClasses};
use crate::error::Error;
use crate::objective::Objective;
use crate::policy::Policy;
use crate::process::DecisionProcess;
use crate::term::Term;
use crate::tracked_value::{TrackedValue, solve_signed};

/// The tolerance of iterative solves, since policies are compared through differences of values.
const SOLVE_TOLERANCE: f64 = 1e-12;
/// The largest error of a difference between neighbouring states, relative to the cost of a jump.
/// An action that is worse by less changes no value by more than this fraction.
const MAX_DIFFERENCE_ERROR: f64 = 1e-7;
/// The most reference states. Each costs one elimination.
const MAX_REFERENCES: usize = 200;

/// The number of references for ties outside remote states is this divided by the number of
/// transitions, which takes about 0.1 s, and at least [`MIN_TIE_REFERENCES`].
const TIE_REFERENCE_WORK: usize = 100_000;
const MIN_TIE_REFERENCES: usize = 2;

/// The terms of one policy's value, with the state that is needed to add references.
pub(crate) struct PolicyValues {
    chain: Chain,
    options: Options,
    /// The discounted value; or the gain and the bias; or, for the total, those and `w`.
    pub(crate) terms: Vec<Term>,
    /// The relative error of one solve.
    pub(crate) relative_error: f64,
    /// Whether the discount keeps the number of jumps small under every policy.
    has_short_horizon: bool,
    /// One state of each closed class, and then the reference states.
    pinned_states: Vec<usize>,
    closed_class_count: usize,
    /// The states that are too many jumps from a pinned state for accurate differences.
    remote_states: Vec<usize>,
}

impl PolicyValues {
    /// Evaluates `policy` exactly.
    pub(crate) fn from_policy(
        process: &DecisionProcess,
        policy: &Policy,
        objective: Objective,
        options: &Options,
    ) -> Result<PolicyValues, Error> {
        let options = Options { tolerance: options.tolerance.min(SOLVE_TOLERANCE), ..*options };
        let discount = objective.get_discount()?;
        let chain = policy.build_discounted_chain(process, discount);
        let costs =
            policy.compute_expected_costs(process).into_iter().map(TrackedValue::from).collect();
        let mut resolvent = Resolvent::new(&chain, &options);
        let closed_classes = ClosedClasses::from_resolvent(&mut resolvent)?;
        let pinned_states = closed_classes.find_modes();
        // Pinning one state of each closed class makes the rest of it transient.
        let pinned_chain =
            (!closed_classes.has_only_singletons()).then(|| pin_states(&chain, &pinned_states));
        let mut solver = TermSolver {
            chain: &chain,
            closed_classes: &closed_classes,
            pinned_states: &pinned_states,
            resolvent,
            pinned_resolvent: pinned_chain.as_ref().map(|chain| Resolvent::new(chain, &options)),
        };
        let terms = solver.solve_terms(objective, costs)?;

        let resolvent = solver.get_pinned_resolvent();
        let relative_error = resolvent.get_relative_error();
        let has_short_horizon = relative_error <= MAX_DIFFERENCE_ERROR * (1.0 - discount);
        let remote_states = if has_short_horizon {
            Vec::new()
        } else {
            find_remote_states(pinned_chain.as_ref().unwrap_or(&chain), resolvent)?
        };
        Ok(PolicyValues {
            chain,
            options,
            terms,
            relative_error,
            has_short_horizon,
            closed_class_count: pinned_states.len(),
            pinned_states,
            remote_states,
        })
    }

    pub(crate) fn has_remote_states(&self) -> bool {
        !self.remote_states.is_empty()
    }

    /// Adds reference states until no remote state satisfies `is_undecided`. Returns whether that
    /// was achieved within [`MAX_REFERENCES`].
    pub(crate) fn add_references(
        &mut self,
        is_undecided: impl Fn(&PolicyValues, usize) -> bool,
    ) -> Result<bool, Error> {
        for _ in 0..=MAX_REFERENCES {
            let start_states: Vec<usize> = self
                .remote_states
                .iter()
                .copied()
                .filter(|&state| is_undecided(self, state))
                .collect();
            if start_states.is_empty() {
                return Ok(true);
            }
            let visit_counts = self.count_visits(&start_states)?;
            let reference =
                find_positive_maximum(&visit_counts).expect("a remote state is visited");
            self.add_reference(reference)?;
        }
        Ok(false)
    }

    /// Solves the terms, within a budget, relative to the states where the paths from a state that
    /// satisfies `is_undecided` merge. Returns whether there was any such state.
    pub(crate) fn resolve_ties(
        &mut self,
        process: &DecisionProcess,
        is_undecided: impl Fn(&PolicyValues, usize) -> bool,
    ) -> Result<bool, Error> {
        if self.has_short_horizon {
            return Ok(false);
        }
        let budget = (TIE_REFERENCE_WORK / process.get_transition_count())
            .clamp(MIN_TIE_REFERENCES, MAX_REFERENCES);
        // A pinned state would mask its own difference from a reference downstream of it.
        self.pinned_states.truncate(self.closed_class_count);
        let mut references: Vec<usize> = Vec::new();
        while references.len() < budget {
            let mut start_states = Vec::new();
            for state in (0..process.get_state_count()).filter(|&state| is_undecided(self, state)) {
                start_states.push(state);
                for choice in process.get_choice_range(state) {
                    let transitions = process.transitions.iter_row(choice);
                    start_states.extend(transitions.map(|(next_state, _)| next_state));
                }
            }
            if start_states.is_empty() {
                break;
            }
            let mut visit_counts = self.count_visits(&start_states)?;
            for &reference in &references {
                visit_counts[reference] = Wide::ZERO;
            }
            let Some(reference) = find_positive_maximum(&visit_counts) else {
                break;
            };
            self.add_reference(reference)?;
            self.pinned_states.pop();
            references.push(reference);
        }
        Ok(!references.is_empty())
    }

    /// Returns the expected number of jumps out of each state before a pinned state or an exit,
    /// summed over one path from each distinct state in `start_states`.
    fn count_visits(&self, start_states: &[usize]) -> Result<Vec<Wide>, Error> {
        let mut initial_masses = vec![Wide::ZERO; self.chain.states()];
        for &state in start_states {
            initial_masses[state] = Wide::ONE;
        }
        let pinned_chain = pin_states(&self.chain, &self.pinned_states);
        let occupation_times =
            Resolvent::new(&pinned_chain, &self.options).solve_left(initial_masses)?;
        let times = occupation_times.into_iter().enumerate();
        Ok(times.map(|(state, time)| time * pinned_chain.get_outflow(state)).collect())
    }

    /// Pins `reference`, and solves each term relative to its value there.
    fn add_reference(&mut self, reference: usize) -> Result<(), Error> {
        self.pinned_states.push(reference);
        let pinned_chain = pin_states(&self.chain, &self.pinned_states);
        let mut resolvent = Resolvent::new(&pinned_chain, &self.options);
        for term in self.terms.iter_mut().filter(|term| !term.is_constant()) {
            // An exit leads to the value 0, which relative to the reference is minus its value.
            let exit_value = -term.values[reference];
            let mut source: Vec<TrackedValue> = (term.source.iter().zip(pinned_chain.get_exits()))
                .map(|(&source, &exit)| source + exit_value * exit.into())
                .collect();
            for &state in &self.pinned_states {
                source[state] = term.compute_difference(state, reference);
            }
            term.relative_values.push(solve_signed(&mut resolvent, &source)?);
        }
        self.remote_states = find_remote_states(&pinned_chain, &mut resolvent)?;
        Ok(())
    }
}

/// The linear systems that define the terms of a policy's value.
struct TermSolver<'a> {
    chain: &'a Chain,
    closed_classes: &'a ClosedClasses,
    pinned_states: &'a [usize],
    resolvent: Resolvent<'a>,
    /// The resolvent with `pinned_states` made absorbing; `None` if they already are.
    pinned_resolvent: Option<Resolvent<'a>>,
}

impl<'a> TermSolver<'a> {
    fn get_pinned_resolvent(&mut self) -> &mut Resolvent<'a> {
        self.pinned_resolvent.as_mut().unwrap_or(&mut self.resolvent)
    }

    /// Returns the terms that `objective` needs, for the expected immediate `costs`.
    fn solve_terms(
        &mut self,
        objective: Objective,
        costs: Vec<TrackedValue>,
    ) -> Result<Vec<Term>, Error> {
        if let Objective::Discounted(_) = objective {
            return Ok(vec![self.solve_discounted_value(costs)?]);
        }
        let gain = self.solve_gain(&costs)?;
        let excess_costs = costs.iter().zip(&gain.values).map(|(&cost, &gain)| cost - gain);
        let bias =
            Term { includes_cost: true, ..self.solve_poisson_equation(excess_costs.collect())? };
        if objective == Objective::Average {
            return Ok(vec![gain, bias]);
        }
        let negated_bias = bias.values.iter().map(|&value| -value).collect();
        let second_order_bias = self.solve_poisson_equation(negated_bias)?;
        Ok(vec![gain, bias, second_order_bias])
    }

    fn solve_discounted_value(&mut self, costs: Vec<TrackedValue>) -> Result<Term, Error> {
        Ok(Term {
            values: solve_signed(&mut self.resolvent, &costs)?,
            source: costs,
            includes_cost: true,
            grouped: None,
            relative_values: Vec::new(),
        })
    }

    fn solve_gain(&mut self, costs: &[TrackedValue]) -> Result<Term, Error> {
        let limit = self.closed_classes.compute_limit(self.chain, &mut self.resolvent, costs)?;
        Ok(Term {
            values: limit.values,
            source: vec![TrackedValue::default(); costs.len()],
            includes_cost: false,
            grouped: Some(limit.grouped),
            relative_values: Vec::new(),
        })
    }

    /// Returns the solution of `(I − P)x = source` with `P*x = 0`.
    fn solve_poisson_equation(&mut self, mut source: Vec<TrackedValue>) -> Result<Term, Error> {
        for &state in self.pinned_states {
            source[state] = TrackedValue::default();
        }
        let pinned_values = solve_signed(self.get_pinned_resolvent(), &source)?;
        let CesaroLimit { values: means, mut grouped } =
            self.closed_classes.compute_limit(self.chain, &mut self.resolvent, &pinned_values)?;
        let values = pinned_values.iter().zip(means).map(|(&value, mean)| value - mean).collect();
        grouped.offsets.resize(pinned_values.len(), TrackedValue::default());
        for (offset, value) in grouped.offsets.iter_mut().zip(pinned_values) {
            *offset = value - *offset;
        }
        Ok(Term {
            values,
            source,
            includes_cost: false,
            grouped: Some(grouped),
            relative_values: Vec::new(),
        })
    }
}

/// Returns the index of the largest value, if that is positive.
fn find_positive_maximum(values: &[Wide]) -> Option<usize> {
    let largest = (0..values.len())
        .reduce(|best, index| if values[index] > values[best] { index } else { best });
    largest.filter(|&index| values[index].is_positive())
}

/// Returns `chain` with `states` made absorbing.
fn pin_states(chain: &Chain, states: &[usize]) -> Chain {
    let mut pinned_chain = chain.clone();
    pinned_chain.make_absorbing(states);
    pinned_chain
}

/// Returns the states whose expected number of jumps to absorption is too large for accurate
/// differences.
fn find_remote_states(
    pinned_chain: &Chain,
    resolvent: &mut Resolvent,
) -> Result<Vec<usize>, Error> {
    let states = 0..pinned_chain.states();
    let outflows = states.clone().map(|state| pinned_chain.get_outflow(state).into());
    let jump_counts = resolvent.solve_right(outflows.collect())?;
    let max_jump_count = Wide::from(MAX_DIFFERENCE_ERROR / resolvent.get_relative_error());
    Ok(states.filter(|&state| jump_counts[state] > max_jump_count).collect())
}
