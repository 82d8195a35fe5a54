//! Formatting of [`Wide`] in scientific notation.

use std::fmt;

use super::Wide;

/// The default number of decimal places for values outside the normal range of `f64`.
const DEFAULT_PRECISION: usize = 12;

/// Returns the decimal mantissa of `value`, of magnitude about 1 to 10, and its decimal exponent.
/// `value` must be finite and non-zero.
fn split_decimal_exponent(value: Wide) -> (f64, i64) {
    let exponent = value.abs().log10().floor() as i64;
    let scale = compute_power_of_ten(exponent.unsigned_abs());
    let mantissa = if exponent < 0 { value * scale } else { value / scale };
    (mantissa.to_f64(), exponent)
}

/// Returns `10^exponent` by repeated squaring, which is more accurate than using a logarithm.
fn compute_power_of_ten(mut exponent: u64) -> Wide {
    let mut power = Wide::ONE;
    let mut base = Wide::from(10.0);
    while exponent > 0 {
        if exponent & 1 == 1 {
            power *= base;
        }
        base *= base;
        exponent >>= 1;
    }
    power
}

impl fmt::LowerExp for Wide {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nearest_f64 = self.to_f64();
        if nearest_f64.is_normal() || self.is_zero() || !self.mantissa.is_finite() {
            return fmt::LowerExp::fmt(&nearest_f64, formatter);
        }
        let (mantissa, exponent) = split_decimal_exponent(*self);
        // Rounding can carry the mantissa to 10, so the exponent of its text is added.
        let text = format!("{mantissa:.*e}", formatter.precision().unwrap_or(DEFAULT_PRECISION));
        let (digits, carry) = text.split_once('e').ok_or(fmt::Error)?;
        let carry: i64 = carry.parse().map_err(|_| fmt::Error)?;
        formatter.pad_integral(true, "", &format!("{digits}e{}", exponent + carry))
    }
}

impl fmt::Display for Wide {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::LowerExp::fmt(self, formatter)
    }
}

impl fmt::Debug for Wide {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::LowerExp::fmt(self, formatter)
    }
}
