//! The operations of an expression, and their treatment of rounding errors and NaN.

/// Comparisons treat values as equal within this relative difference.
pub(crate) const COMPARISON_TOLERANCE: f64 = 1e-12;
/// A sum below this fraction of its terms is a rounding error, and is replaced by zero.
const CANCELLATION_TOLERANCE: f64 = 4.0 * f64::EPSILON;

#[inline(always)]
pub(super) fn is_approximately_equal(left: f64, right: f64) -> bool {
    left == right || (left - right).abs() < COMPARISON_TOLERANCE * left.abs()
}

#[inline(always)]
fn add_with_cancellation(left: f64, right: f64) -> f64 {
    let sum = left + right;
    if sum.abs() < CANCELLATION_TOLERANCE * left.abs() { 0.0 } else { sum }
}

/// A binary operation, or a unary function of the left operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    And,
    Or,
    Min,
    Max,
    Exp,
    Ln,
    Sqrt,
    Abs,
    /// The right operand if the left is true, and otherwise zero.
    Select,
}

impl Operation {
    pub(super) fn is_comparison(self) -> bool {
        matches!(
            self,
            Operation::Less | Operation::LessOrEqual | Operation::Equal | Operation::NotEqual
        )
    }

    #[inline(always)]
    pub(super) fn compute_result(self, left: f64, right: f64) -> f64 {
        match self {
            Operation::Add => add_with_cancellation(left, right),
            Operation::Subtract => add_with_cancellation(left, -right),
            Operation::Multiply => left * right,
            Operation::Divide => left / right,
            Operation::Power if right == 2.0 => left * left,
            Operation::Power => left.powf(right),
            // NaN propagates through conditions, `min` and `max`, so that it is reported.
            Operation::Select if left.is_nan() => left,
            Operation::Select if left == 0.0 => 0.0,
            Operation::Select => right,
            Operation::And if left == 0.0 => 0.0,
            Operation::Or if left != 0.0 && !left.is_nan() => 1.0,
            _ if left.is_nan() || right.is_nan() => f64::NAN,
            Operation::Less => f64::from(left < right && !is_approximately_equal(left, right)),
            Operation::LessOrEqual => {
                f64::from(left < right || is_approximately_equal(left, right))
            }
            Operation::Equal => f64::from(is_approximately_equal(left, right)),
            Operation::NotEqual => f64::from(!is_approximately_equal(left, right)),
            Operation::And | Operation::Or => f64::from(right != 0.0),
            Operation::Min => left.min(right),
            Operation::Max => left.max(right),
            Operation::Exp => left.exp(),
            Operation::Ln => left.ln(),
            Operation::Sqrt => left.sqrt(),
            Operation::Abs => left.abs(),
        }
    }
}
