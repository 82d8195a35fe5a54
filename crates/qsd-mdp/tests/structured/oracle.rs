//! Policy iteration in fixed-point arithmetic with thousands of bits, by plain Gaussian
//! elimination.
//!
//! The average and the total are the limits of a discount of `1 − 2^-DISCOUNT_BITS`.

use std::collections::BTreeMap;

use num_bigint::{BigInt, Sign};
use qsd_core::Wide;
use qsd_mdp::Objective;

use crate::table::Action;

/// The number of bits after the binary point.
const FRACTION_BITS: usize = 4800;
/// An undiscounted objective uses the discount `1 − 2^-DISCOUNT_BITS`.
const DISCOUNT_BITS: usize = 1500;
/// An action must be better by `2^-IMPROVEMENT_BITS` to replace another.
const IMPROVEMENT_BITS: usize = 1400;
/// The significant bits that a conversion keeps: more than an `f64` has, and fewer than an `i64`.
const MANTISSA_BITS: u32 = 60;

fn convert_to_fixed(value: f64) -> BigInt {
    if value == 0.0 {
        return BigInt::ZERO;
    }
    let exponent = Wide::from(value).get_binary_exponent() - i64::from(MANTISSA_BITS);
    let mantissa = Wide::from(value).to_scaled_f64(-exponent) as i64;
    BigInt::from(mantissa) << (FRACTION_BITS as i64 + exponent) as usize
}

fn convert_to_wide(value: &BigInt, scale_bits: usize) -> Wide {
    let shift = value.bits().saturating_sub(MANTISSA_BITS.into());
    let mantissa = i64::try_from(value >> shift).unwrap();
    Wide::from_parts(mantissa as f64, shift as i64 - scale_bits as i64)
}

fn multiply_fixed(left: &BigInt, right: &BigInt) -> BigInt {
    (left * right) >> FRACTION_BITS
}

fn divide_fixed(numerator: &BigInt, denominator: &BigInt) -> BigInt {
    (numerator << FRACTION_BITS) / denominator
}

/// An action's cost and discounted probabilities. The self-loop is the remainder of the row.
struct FixedAction {
    cost: BigInt,
    transitions: BTreeMap<usize, BigInt>,
}

fn convert_action(state: usize, action: &Action, discount: &BigInt) -> FixedAction {
    let mut transitions = BTreeMap::from([(state, discount.clone())]);
    for &(next_state, probability) in &action.transitions {
        let weight = multiply_fixed(&convert_to_fixed(probability), discount);
        *transitions.entry(state).or_default() -= &weight;
        *transitions.entry(next_state).or_default() += weight;
    }
    FixedAction { cost: convert_to_fixed(action.cost), transitions }
}

fn evaluate_policy(actions: &[Vec<FixedAction>], policy: &[usize]) -> Vec<BigInt> {
    let one = convert_to_fixed(1.0);
    // Each equation is `value = constant + Σ coefficient · value of a later state`.
    let mut equations: Vec<FixedAction> = Vec::new();
    for (state, state_actions) in actions.iter().enumerate() {
        let action = state_actions.get(policy[state]);
        let mut cost = action.map(|action| action.cost.clone()).unwrap_or_default();
        let mut transitions = action.map(|action| action.transitions.clone()).unwrap_or_default();
        while let Some(entry) = transitions.first_entry().filter(|entry| *entry.key() < state) {
            let (earlier_state, weight) = entry.remove_entry();
            cost += multiply_fixed(&weight, &equations[earlier_state].cost);
            for (&next_state, coefficient) in &equations[earlier_state].transitions {
                *transitions.entry(next_state).or_default() += multiply_fixed(&weight, coefficient);
            }
        }
        let pivot = &one - transitions.remove(&state).unwrap_or_default();
        for coefficient in transitions.values_mut() {
            *coefficient = divide_fixed(coefficient, &pivot);
        }
        equations.push(FixedAction { cost: divide_fixed(&cost, &pivot), transitions });
    }
    let mut values = vec![BigInt::ZERO; actions.len()];
    for state in (0..actions.len()).rev() {
        values[state] = compute_action_value(&equations[state], &values);
    }
    values
}

fn compute_action_value(action: &FixedAction, values: &[BigInt]) -> BigInt {
    let terms = action
        .transitions
        .iter()
        .map(|(&next_state, weight)| multiply_fixed(weight, &values[next_state]));
    terms.sum::<BigInt>() + &action.cost
}

/// The exact values of a given policy and of an optimal one.
pub struct OracleSolution {
    pub policy_values: Vec<Wide>,
    pub optimal_values: Vec<Wide>,
}

/// Runs policy iteration from `policy`, which holds the action index of each state.
pub fn solve_process(
    table: &[Vec<Action>],
    mut policy: Vec<usize>,
    objective: Objective,
) -> OracleSolution {
    let one = convert_to_fixed(1.0);
    let discount = match objective {
        Objective::Discounted(discount) => convert_to_fixed(discount),
        _ => &one - (&one >> DISCOUNT_BITS),
    };
    let actions: Vec<Vec<FixedAction>> = (table.iter().enumerate())
        .map(|(state, state_actions)| {
            state_actions.iter().map(|action| convert_action(state, action, &discount)).collect()
        })
        .collect();
    let threshold = &one >> IMPROVEMENT_BITS;
    let scale_bits =
        FRACTION_BITS + if objective == Objective::Average { DISCOUNT_BITS } else { 0 };
    let convert_values =
        |values: &[BigInt]| values.iter().map(|value| convert_to_wide(value, scale_bits)).collect();
    let mut values = evaluate_policy(&actions, &policy);
    let policy_values = convert_values(&values);
    loop {
        let mut is_stable = true;
        for (state, state_actions) in actions.iter().enumerate() {
            let candidates =
                state_actions.iter().map(|action| compute_action_value(action, &values));
            if let Some((best_value, index)) = candidates.zip(0..).min()
                && (&values[state] - best_value - &threshold).sign() == Sign::Plus
            {
                policy[state] = index;
                is_stable = false;
            }
        }
        if is_stable {
            return OracleSolution { policy_values, optimal_values: convert_values(&values) };
        }
        values = evaluate_policy(&actions, &policy);
    }
}
