//! The expansion of a range, `FIRST:LAST:STEP`, into its values.

use crate::error::GridError;

/// The maximum number of points in a grid.
pub const MAX_POINT_COUNT: usize = 1_000_000;

/// A number of steps this close to an integer is that integer. Rounding moves it far less.
const STEP_COUNT_TOLERANCE: f64 = 1e-9;
/// Interior values are rounded to this many digits, so that 1 + 2 × 0.1 is 1.2.
const SIGNIFICANT_DIGITS: f64 = 12.0;
/// Rounding also keeps this many digits of an additive step, so that the values stay distinct.
const STEP_DIGITS: f64 = 4.0;

/// How each value of a range follows from the previous one.
#[derive(Clone, Copy)]
enum Step {
    /// The absolute difference between consecutive values.
    Additive(f64),
    /// The ratio of consecutive values, or its reciprocal.
    Multiplicative(f64),
}

/// A range with distinct ends.
struct Range {
    first: f64,
    last: f64,
    step: Step,
    /// The number of steps from `first` to `last`, which need not be an integer.
    step_count: f64,
}

impl Range {
    /// Returns the value `step_index` steps after the first.
    fn compute_value(&self, step_index: u32) -> f64 {
        let fraction = f64::from(step_index) / self.step_count;
        match self.step {
            Step::Additive(size) => {
                let value = self.first + (self.last - self.first) * fraction;
                let value_exponent =
                    get_last_digit_exponent(value.abs().max(size), SIGNIFICANT_DIGITS);
                let step_exponent = get_last_digit_exponent(size, STEP_DIGITS);
                round_to_exponent(value, value_exponent.min(step_exponent))
            }
            Step::Multiplicative(_) => {
                let value = self.first * (self.last / self.first).powf(fraction);
                round_to_exponent(value, get_last_digit_exponent(value.abs(), SIGNIFICANT_DIGITS))
            }
        }
    }
}

/// Returns the decimal exponent of the last of `digit_count` significant digits of `magnitude`.
fn get_last_digit_exponent(magnitude: f64, digit_count: f64) -> f64 {
    magnitude.log10().floor() - (digit_count - 1.0)
}

/// Returns the `f64` nearest to the multiple of 10^`exponent` that is nearest to `value`.
fn round_to_exponent(value: f64, exponent: f64) -> f64 {
    let mantissa = (value / 10f64.powf(exponent)).round();
    // Parsing rounds once, where a multiplication would round twice. Adding 0 turns −0 into 0.
    format!("{mantissa}e{exponent}").parse().map_or(value, |rounded: f64| rounded + 0.0)
}

/// Parses a decimal, a fraction or a percentage.
pub(crate) fn parse_value(text: &str) -> Result<f64, GridError> {
    qsd_io::parse_number(text.trim())
        .map_err(|_| GridError::InvalidNumber { text: text.to_owned() })
}

/// Checks that `point_count` is at most [`MAX_POINT_COUNT`].
pub(crate) fn check_point_count(point_count: f64) -> Result<(), GridError> {
    if point_count > MAX_POINT_COUNT as f64 {
        return Err(GridError::TooManyPoints { point_count, limit: MAX_POINT_COUNT });
    }
    Ok(())
}

/// Returns the values from `first` to `last`, both included. A `step_text` such as `x2` is a
/// factor.
pub(crate) fn expand_range(first: f64, last: f64, step_text: &str) -> Result<Vec<f64>, GridError> {
    let step = match step_text.strip_prefix(['x', '*']) {
        Some(factor_text) => Step::Multiplicative(parse_value(factor_text)?.abs()),
        None => Step::Additive(parse_value(step_text)?.abs()),
    };
    if first == last {
        return Ok(vec![first]);
    }
    let step_count = match step {
        Step::Additive(size) => (last - first).abs() / size,
        Step::Multiplicative(0.0) => f64::NAN,
        Step::Multiplicative(factor) => (last / first).ln().abs() / factor.ln().abs(),
    };
    if !step_count.is_finite() {
        return Err(GridError::InvalidStep { first, last, step: step_text.to_owned() });
    }
    let last_index = (step_count - STEP_COUNT_TOLERANCE).ceil();
    check_point_count(last_index + 1.0)?;

    let range = Range { first, last, step, step_count };
    let mut values = vec![first];
    values.extend((1..last_index as u32).map(|step_index| range.compute_value(step_index)));
    values.push(last);
    Ok(values)
}

/// Rejects a range that is more plausible in MATLAB's order, `FIRST:STEP:LAST`: that reading has
/// at least one step, and in this one `step_text` does not divide the range.
pub(crate) fn check_range_order(first: f64, last: f64, step_text: &str) -> Result<(), GridError> {
    let Ok(step) = parse_value(step_text) else {
        return Ok(());
    };
    let min_step_count = 1.0 - STEP_COUNT_TOLERANCE;
    let step_count = ((last - first) / step).abs();
    let divides_range = step_count >= min_step_count
        && (step_count - step_count.round()).abs() <= STEP_COUNT_TOLERANCE * step_count;
    let swapped_step_count = (step - first) / last;
    if !divides_range && (min_step_count..f64::INFINITY).contains(&swapped_step_count) {
        return Err(GridError::AmbiguousRange { first, last, step });
    }
    Ok(())
}
