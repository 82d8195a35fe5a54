//! The derivatives of the decay rate `θ` with respect to each weight.
//!
//! With the eigenvectors `u` and `v`, the derivative for the transition `i → j` is
//! `uᵢ (vᵢ − vⱼ) / (u·v)`. In a metastable set `v` can be constant to fifty digits, so that this
//! difference cancels completely. It is therefore taken from `g = v_r − v`, for a reference state
//! `r` in the same set. `g` is the probability of absorption before hitting `r`, minus `θ` times a
//! mean time; both terms are tiny and have a small relative error.

use qsd_core::{Chain, NoQsdError, Wide};

use super::vectors::{compute_dot_product, to_indicator};
use crate::chain_solver::solve;
use crate::error::Error;
use crate::options::{GapMode, Options};
use crate::resolvent::Resolvent;
use crate::surviving_states::SurvivingStates;

/// The largest number of metastable sets that get a reference state.
const MAX_REFERENCE_COUNT: usize = 24;
/// The eigenvectors are solved to at most this tolerance.
const EIGENVECTOR_TOLERANCE: f64 = 1e-12;
/// The largest relative error of an operand that cancellation is assumed to amplify.
const MAX_OPERAND_ERROR: f64 = 64.0 * f64::EPSILON;
/// The error amplification that is accepted without a reference state.
const MAX_AMPLIFICATION_WITHOUT_REFERENCE: f64 = 1e3;
/// The amplification that is accepted once there is a reference state. It is larger because a
/// second reference state in the same broad metastable set gains nothing.
const MAX_AMPLIFICATION_WITH_REFERENCE: f64 = 1e6;
/// Derivatives whose elasticities have a larger error are refused.
const MAX_ELASTICITY_ERROR: f64 = 1e-2;

/// The derivatives of the decay rate. In discrete time, the self-loop of a state compensates for a
/// change in one of its weights.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sensitivities {
    /// The decay rate `θ`.
    pub decay_rate: Wide,
    /// The derivative with respect to each transition weight, in the order of the chain's entries.
    pub transition_derivatives: Vec<Wide>,
    /// The derivative with respect to the exit of each state.
    pub exit_derivatives: Vec<Wide>,
    /// An estimate of the largest error of an elasticity, `derivative · weight / θ`.
    pub elasticity_error: f64,
}

/// Returns the derivatives of the decay rate of `chain` from `options.start`. The chain may have
/// absorbing states.
///
/// # Errors
///
/// - [`Error::AbsorbingStart`] if `options.start` is absorbing.
/// - [`Error::DegenerateDecayRate`] if several classes have the smallest decay rate.
/// - [`Error::InaccurateDerivatives`] if the error of an elasticity may exceed `1e-2`.
/// - [`Error::NotConverged`] if the eigenvectors do not converge, and any error of [`solve`].
pub fn compute_sensitivities(chain: &Chain, options: &Options) -> Result<Sensitivities, Error> {
    let system = Eigensystem::solve_chain(chain, options)?;
    let Eigensystem { left, right, .. } = &system;
    let transitions = chain.get_transitions();
    let mut differences: Vec<Difference> = transitions
        .iter_entries()
        .map(|(from, to, _)| Difference {
            value: right[from] - right[to],
            operand_sum: right[from] + right[to],
        })
        .collect();
    let mut reference_states = Vec::new();
    let amplification = loop {
        let (amplification, state) = system.find_max_amplification(&differences);
        let max_amplification = if reference_states.is_empty() {
            MAX_AMPLIFICATION_WITHOUT_REFERENCE
        } else {
            MAX_AMPLIFICATION_WITH_REFERENCE
        };
        if amplification < max_amplification
            || reference_states.contains(&state)
            || reference_states.len() == MAX_REFERENCE_COUNT
        {
            break amplification;
        }
        reference_states.push(state);
        system.refine_differences(&mut differences, state, options)?;
    };
    let elasticity_error =
        amplification * system.relative_error.min(MAX_OPERAND_ERROR) + system.relative_error;
    if elasticity_error > MAX_ELASTICITY_ERROR {
        return Err(Error::InaccurateDerivatives {
            elasticity_error,
            max_error: MAX_ELASTICITY_ERROR,
            max_metastable_sets: MAX_REFERENCE_COUNT,
        });
    }
    Ok(Sensitivities {
        decay_rate: system.decay_rate,
        transition_derivatives: transitions
            .iter_entries()
            .zip(differences)
            .map(|((from, _, _), difference)| left[from] * difference.value)
            .collect(),
        exit_derivatives: left.iter().zip(right).map(|(&left, &right)| left * right).collect(),
        elasticity_error,
    })
}

/// The difference `vᵢ − vⱼ` for one transition `i → j`.
struct Difference {
    value: Wide,
    /// The sum of the operands that gave `value`, to which its rounding error is proportional.
    operand_sum: Wide,
}

/// The decay rate of a chain and its eigenvectors, which are zero on the absorbing states.
struct Eigensystem<'a> {
    chain: &'a Chain,
    decay_rate: Wide,
    /// `u`, scaled so that `u·v = 1`.
    left: Vec<Wide>,
    /// `v`.
    right: Vec<Wide>,
    relative_error: f64,
}

impl<'a> Eigensystem<'a> {
    fn solve_chain(chain: &'a Chain, options: &Options) -> Result<Eigensystem<'a>, Error> {
        let surviving_states = SurvivingStates::new(chain);
        let surviving_chain = surviving_states.build_chain().ok_or(NoQsdError::NoExit)?;
        let surviving_options = Options {
            start: surviving_states.convert_start(options.start)?,
            compute_right_vector: true,
            gap_mode: GapMode::Skip,
            tolerance: options.tolerance.min(EIGENVECTOR_TOLERANCE),
            ..*options
        };
        let exact = solve(&surviving_chain, &surviving_options)?;
        if exact.structure.dominant_classes.len() > 1 {
            return Err(Error::DegenerateDecayRate);
        }
        let relative_error =
            exact.solution.error.ok_or(Error::NotConverged { state_count: chain.states() })?;
        let mut left = surviving_states.expand_values(exact.solution.qsd);
        let right = surviving_states.expand_values(exact.right_vector.unwrap_or_default());
        let inner_product = compute_dot_product(&left, &right);
        for mass in &mut left {
            *mass /= inner_product;
        }
        Ok(Eigensystem {
            chain,
            decay_rate: exact.solution.decay_rate,
            left,
            right,
            relative_error,
        })
    }

    /// Returns the largest factor by which an elasticity amplifies the relative error of the
    /// operands of `differences`, and the source state of that transition.
    fn find_max_amplification(&self, differences: &[Difference]) -> (f64, usize) {
        let mut max_amplification = Wide::ZERO;
        let mut source_state = 0;
        let entries = self.chain.get_transitions().iter_entries();
        for ((from, _, weight), difference) in entries.zip(differences) {
            let amplification = self.left[from] * difference.operand_sum * weight / self.decay_rate;
            if amplification > max_amplification {
                max_amplification = amplification;
                source_state = from;
            }
        }
        (max_amplification.to_f64(), source_state)
    }

    /// Recomputes `differences` from `g = v_r − v` for `r = reference_state`, wherever that has
    /// smaller operands.
    fn refine_differences(
        &self,
        differences: &mut [Difference],
        reference_state: usize,
        options: &Options,
    ) -> Result<(), Error> {
        let mut stopped_chain = self.chain.clone();
        stopped_chain.make_absorbing(&[reference_state]);
        let mut resolvent = Resolvent::new(&stopped_chain, options);
        let absorption_rewards = (0..self.chain.states()).map(|state| {
            let exit = Wide::from(stopped_chain.get_exits()[state]);
            (to_indicator(self.chain.is_absorbing(state)) + exit) * self.right[reference_state]
        });
        let absorption_terms = resolvent.solve_right(absorption_rewards.collect())?;
        let time_rewards = (0..self.chain.states()).map(|state| {
            self.right[state] * self.decay_rate * to_indicator(state != reference_state)
        });
        let time_terms = resolvent.solve_right(time_rewards.collect())?;
        let entries = self.chain.get_transitions().iter_entries();
        for ((from, to, _), difference) in entries.zip(differences) {
            let operand_sum =
                absorption_terms[from] + absorption_terms[to] + time_terms[from] + time_terms[to];
            if operand_sum < difference.operand_sum {
                let value = (absorption_terms[to] - absorption_terms[from])
                    - (time_terms[to] - time_terms[from]);
                *difference = Difference { value, operand_sum };
            }
        }
        Ok(())
    }
}
