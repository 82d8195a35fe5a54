//! Forward-mode differentiation of a compiled program.

use super::operation::{Operation, is_approximately_equal};
use super::program::Program;

/// A value with its derivative.
#[derive(Clone, Copy)]
struct Dual {
    value: f64,
    tangent: f64,
}

/// The operand registers of a comparison.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Comparison {
    left: usize,
    right: usize,
}

impl Comparison {
    /// Returns the magnitude of the derivative of the difference between the operands.
    pub(crate) fn compute_slope(self, tangents: &[f64]) -> f64 {
        (tangents[self.left] - tangents[self.right]).abs()
    }
}

/// Returns `tangent · factor`, which is zero for a zero `tangent` even if `factor` is infinite.
fn scale_tangent(tangent: f64, factor: f64) -> f64 {
    if tangent == 0.0 { 0.0 } else { tangent * factor }
}

/// Returns the tangent of the `result` of `operation`, or NaN where it is not differentiable.
fn compute_tangent(operation: Operation, result: f64, left: Dual, right: Dual) -> f64 {
    let is_crossing = is_approximately_equal(left.value, right.value)
        && !is_approximately_equal(left.tangent, right.tangent);
    match operation {
        Operation::Add => left.tangent + right.tangent,
        Operation::Subtract => left.tangent - right.tangent,
        Operation::Multiply => {
            scale_tangent(left.tangent, right.value) + scale_tangent(right.tangent, left.value)
        }
        Operation::Divide => {
            scale_tangent(left.tangent, right.value.recip())
                - scale_tangent(right.tangent, result / right.value)
        }
        Operation::Power => {
            let exponent = right.value;
            let base_slope =
                if exponent == 0.0 { 0.0 } else { exponent * left.value.powf(exponent - 1.0) };
            let exponent_slope = scale_tangent(result, left.value.ln());
            scale_tangent(left.tangent, base_slope) + scale_tangent(right.tangent, exponent_slope)
        }
        Operation::Exp => scale_tangent(left.tangent, result),
        Operation::Ln => scale_tangent(left.tangent, left.value.recip()),
        Operation::Sqrt => scale_tangent(left.tangent, 0.5 / result),
        Operation::Abs if left.value == 0.0 && left.tangent != 0.0 => f64::NAN,
        Operation::Abs => left.tangent * left.value.signum(),
        Operation::Select if left.tangent.is_nan() => f64::NAN,
        Operation::Select if left.value == 0.0 => 0.0,
        Operation::Select => right.tangent,
        // The product propagates NaN from either operand.
        Operation::And | Operation::Or => 0.0 * (left.tangent + right.tangent),
        _ if is_crossing => f64::NAN,
        Operation::Min | Operation::Max if result == left.value => left.tangent,
        Operation::Min | Operation::Max => right.tangent,
        Operation::Less | Operation::LessOrEqual | Operation::Equal | Operation::NotEqual => 0.0,
    }
}

impl Program {
    /// Writes to `tangents` the derivative of every register with respect to `input_register`,
    /// given the evaluated `registers`. The result of a closure is treated as a constant.
    pub(crate) fn compute_tangents(
        &self,
        registers: &[f64],
        input_register: usize,
        tangents: &mut Vec<f64>,
    ) {
        tangents.clear();
        tangents.resize(registers.len(), 0.0);
        tangents[input_register] = 1.0;
        for instruction in self.get_instructions() {
            let [left, right] = [instruction.left, instruction.right].map(|register| Dual {
                value: registers[register as usize],
                tangent: tangents[register as usize],
            });
            let result = instruction.result as usize;
            tangents[result] =
                compute_tangent(instruction.operation, registers[result], left, right);
        }
    }

    /// Returns each comparison that depends on both `parameter_register` and a variable.
    pub(crate) fn find_thresholds(&self, parameter_register: usize) -> Vec<Comparison> {
        let mut uses_parameter = vec![false; self.get_register_count()];
        let mut uses_variable = vec![false; self.get_register_count()];
        uses_parameter[parameter_register] = true;
        uses_variable[..self.get_variable_count()].fill(true);
        let mut thresholds = Vec::new();
        for instruction in self.get_instructions() {
            let result = instruction.result as usize;
            let left = instruction.left as usize;
            let right = instruction.right as usize;
            uses_parameter[result] = uses_parameter[left] || uses_parameter[right];
            uses_variable[result] = uses_variable[left] || uses_variable[right];
            let is_threshold = uses_parameter[result] && uses_variable[result];
            if is_threshold && instruction.operation.is_comparison() {
                thresholds.push(Comparison { left, right });
            }
        }
        thresholds
    }
}
