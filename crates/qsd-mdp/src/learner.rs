//! Tabular temporal-difference learning. After a transition from `(s, a)` to `s′` at cost `c`, each
//! rule adds `η δ` to one entry of a table:
//!
//! ```text
//! TD(0)        δ = c − ρ + γ V(s′) − V(s)
//! SARSA        δ = c + γ Q(s′, a′) − Q(s, a)
//! Q-learning   δ = c + γ min Q(s′, ·) − Q(s, a)
//! R-learning   δ = c − ρ + min Q(s′, ·) − Q(s, a)
//! ```
//!
//! For the average cost, `ρ += η_ρ δ` too, in R-learning only after a greedy action. A single `ρ`
//! cannot describe a process whose average differs between states. The trajectory restarts at a
//! uniformly random state with a fixed probability, so that every state is visited.

use qsd_core::{Critic, Random, StepSchedule, TransitionSampler};
use rand::RngExt;

use crate::error::Error;
use crate::objective::Objective;
use crate::policy::Policy;
use crate::process::DecisionProcess;

/// The probability of a restart after each transition.
const RESTART_PROBABILITY: f64 = 0.05;
/// The probability of a uniformly random action in Q-learning and R-learning.
const OFF_POLICY_EXPLORATION: f64 = 0.2;
/// The horizon of an undiscounted objective, which equals the mean time between restarts.
const UNDISCOUNTED_HORIZON: f64 = 20.0;
/// The step sizes `η` and `η_ρ` decay with this exponent. Convergence requires one in `(0.5, 1]`.
const STEP_SIZE_EXPONENT: f64 = 0.8;
/// The first value of `η_ρ`.
const AVERAGE_STEP_SCALE: f64 = 0.5;
/// SARSA explores with probability `SCALE / n^EXPONENT` on the `n`th visit to a state.
const SARSA_EXPLORATION_SCALE: f64 = 2.0;
const SARSA_EXPLORATION_EXPONENT: f64 = 0.35;

/// The rule by which a [`Learner`] updates its table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum UpdateRule {
    /// Learns the values of this policy.
    Td0(Policy),
    /// Learns the action values of the behaviour policy, whose exploration decays to zero.
    Sarsa,
    /// Learns the optimal action values. For the average cost this is R-learning (Schwartz 1993).
    QLearning,
}

/// The decaying parameters of a learner.
#[derive(Clone, Debug)]
struct Schedules {
    /// `η`, by the visit count of a table entry.
    value_step: StepSchedule,
    /// `η_ρ`, by the transition count.
    average_step: StepSchedule,
    /// The exploration probability of SARSA, by the visit count of a state.
    exploration: StepSchedule,
}

impl Schedules {
    fn from_discount(discount: f64) -> Schedules {
        let create_schedule = |scale: f64, exponent: f64| {
            StepSchedule::new(scale, exponent, 0.0).expect("the scale and exponent are positive")
        };
        // `η` is at least 1 until the visit count reaches the horizon.
        let horizon = if discount < 1.0 { (1.0 - discount).recip() } else { UNDISCOUNTED_HORIZON };
        Schedules {
            value_step: create_schedule(horizon.powf(STEP_SIZE_EXPONENT), STEP_SIZE_EXPONENT),
            average_step: create_schedule(AVERAGE_STEP_SCALE, STEP_SIZE_EXPONENT),
            exploration: create_schedule(SARSA_EXPLORATION_SCALE, SARSA_EXPLORATION_EXPONENT),
        }
    }
}

/// A state, with the choice that the behaviour policy selected there.
#[derive(Clone, Copy, Debug, Default)]
struct StateChoice {
    state: usize,
    choice: usize,
}

/// One run of an update rule. The caller owns the loop.
#[derive(Clone, Debug)]
pub struct Learner<'a> {
    process: &'a DecisionProcess,
    rule: UpdateRule,
    is_average: bool,
    sampler: TransitionSampler,
    /// An entry for each choice, or for TD(0) each state, and a last one for the absorbing states.
    critic: Critic,
    /// The number of updates of each entry of `critic` but the last.
    visit_counts: Vec<u64>,
    schedules: Schedules,
    /// The states that have actions.
    decision_states: Vec<usize>,
    current: StateChoice,
    transition_count: u64,
    random: Random,
}

impl<'a> Learner<'a> {
    /// Starts a run from a table of zeros.
    ///
    /// # Errors
    /// [`Error::InvalidDiscount`] if the discount of `objective` is out of range.
    pub fn new(
        process: &'a DecisionProcess,
        rule: UpdateRule,
        objective: Objective,
        random: Random,
    ) -> Result<Learner<'a>, Error> {
        let discount = objective.get_discount()?;
        let entry_count = match rule {
            UpdateRule::Td0(_) => process.get_state_count(),
            UpdateRule::Sarsa | UpdateRule::QLearning => process.get_choice_count(),
        };
        let exits = vec![0.0; process.get_choice_count()];
        let mut learner = Learner {
            process,
            rule,
            is_average: objective == Objective::Average,
            sampler: TransitionSampler::new(&process.transitions, &exits),
            critic: Critic::new(entry_count + 1, discount),
            visit_counts: vec![0; entry_count],
            schedules: Schedules::from_discount(discount),
            decision_states: process.iter_decision_states().collect(),
            current: StateChoice::default(),
            transition_count: 0,
            random,
        };
        learner.restart_trajectory();
        Ok(learner)
    }

    /// Simulates until the total number of transitions reaches `transition_limit`.
    pub fn advance(&mut self, transition_limit: u64) {
        while self.transition_count < transition_limit {
            self.simulate_transition();
        }
    }

    /// Returns the number of transitions simulated so far.
    pub fn get_transition_count(&self) -> u64 {
        self.transition_count
    }

    /// Returns the policy that TD(0) evaluates, or otherwise the greedy policy.
    pub fn build_policy(&self) -> Policy {
        if let UpdateRule::Td0(policy) = &self.rule {
            return policy.clone();
        }
        let choices = self.decision_states.iter().map(|&state| self.find_greedy_choice(state));
        Policy::from_choices(self.process, choices)
    }

    /// Returns the estimate of the objective from each state, or 0 where there are no actions.
    pub fn estimate_values(&self) -> Vec<f64> {
        let table = self.critic.get_values();
        let mut values = vec![0.0; self.process.get_state_count()];
        for &state in &self.decision_states {
            values[state] = if self.is_average {
                self.critic.get_average_reward()
            } else if let UpdateRule::Td0(_) = self.rule {
                table[state]
            } else {
                table[self.find_greedy_choice(state)]
            };
        }
        values
    }

    /// Returns the first choice of `state` with the minimum action value.
    #[inline]
    fn find_greedy_choice(&self, state: usize) -> usize {
        let table = self.critic.get_values();
        let choices = self.process.get_choice_range(state);
        let first_choice = choices.start;
        choices.fold(
            first_choice,
            |best, choice| if table[choice] < table[best] { choice } else { best },
        )
    }

    /// Samples a choice of `state` from the behaviour policy.
    #[inline]
    fn sample_choice(&mut self, state: usize) -> usize {
        let uniform: f64 = self.random.random();
        let choices = self.process.get_choice_range(state);
        let exploration_probability = match &self.rule {
            UpdateRule::Td0(policy) => {
                let selected =
                    select_by_quantile(policy.iter_choices(self.process, state), uniform);
                return selected.unwrap_or(choices.start);
            }
            UpdateRule::Sarsa => {
                let visit_count: u64 = self.visit_counts[choices.clone()].iter().sum();
                self.schedules.exploration.get_step_size(1 + visit_count)
            }
            UpdateRule::QLearning => OFF_POLICY_EXPLORATION,
        };
        if uniform < exploration_probability {
            self.random.random_range(choices)
        } else {
            self.find_greedy_choice(state)
        }
    }

    fn restart_trajectory(&mut self) {
        let state = self.decision_states[self.random.random_range(0..self.decision_states.len())];
        self.current = StateChoice { state, choice: self.sample_choice(state) };
    }

    #[inline]
    fn simulate_transition(&mut self) {
        let next_state = self.sampler.sample_next_state(self.current.choice, &mut self.random);
        let next = next_state
            .filter(|&state| self.process.has_actions(state))
            .map(|state| StateChoice { state, choice: self.sample_choice(state) });
        self.transition_count += 1;
        self.update_table(next);
        match next {
            Some(next) if self.random.random::<f64>() >= RESTART_PROBABILITY => self.current = next,
            _ => self.restart_trajectory(),
        }
    }

    /// Applies the update for the transition to `next`, which is `None` on absorption.
    #[inline(always)]
    fn update_table(&mut self, next: Option<StateChoice>) {
        let StateChoice { state, choice } = self.current;
        let entry = if let UpdateRule::Td0(_) = self.rule { state } else { choice };
        let absorbing_entry = self.visit_counts.len();
        let next_entry = next.map_or(absorbing_entry, |next| match self.rule {
            UpdateRule::Td0(_) => next.state,
            UpdateRule::Sarsa => next.choice,
            UpdateRule::QLearning => self.find_greedy_choice(next.state),
        });
        let td_error = self.critic.compute_td_error(entry, self.process.costs[choice], next_entry);

        let updates_average = self.is_average
            && (self.rule != UpdateRule::QLearning || choice == self.find_greedy_choice(state));
        let average_step_size = if updates_average {
            self.schedules.average_step.get_step_size(self.transition_count)
        } else {
            0.0
        };
        self.visit_counts[entry] += 1;
        let step_size = self.schedules.value_step.get_step_size(self.visit_counts[entry]).min(1.0);
        self.critic.apply_td_errors([(entry, td_error)].into_iter(), step_size, average_step_size);
    }
}

/// Returns the first choice whose cumulative probability exceeds `quantile`, or else the last.
#[inline]
fn select_by_quantile(
    choices: impl Iterator<Item = (usize, f64)>,
    mut quantile: f64,
) -> Option<usize> {
    let mut selected = None;
    for (choice, probability) in choices {
        selected = Some(choice);
        quantile -= probability;
        if quantile < 0.0 {
            break;
        }
    }
    selected
}
