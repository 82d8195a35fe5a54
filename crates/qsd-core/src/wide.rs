//! Floating-point numbers with the precision of `f64` and an extended exponent range.
//!
//! A value is `mantissa · 2^(512 · level)` with `2^-256 ≤ |mantissa| < 2^256`. Because levels are
//! coarse, almost every operation is one `f64` operation and a rarely taken branch. Scaling by
//! powers of two is exact, so each result is rounded as `f64` would round it.

mod format;
mod operators;

use std::f64::consts::{LN_2, LOG10_2};

/// The number of stored fraction bits of an `f64`.
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// The bias of the exponent field of an `f64`.
const EXPONENT_BIAS: i64 = 1023;
/// The exponent field of infinities and NaNs, which is also the mask of the field.
const NON_FINITE_EXPONENT: i64 = 0x7ff;
/// The range of the binary exponents of normal `f64` values.
const MIN_NORMAL_EXPONENT: i64 = -1022;
const MAX_NORMAL_EXPONENT: i64 = 1023;

/// The binary exponent of one level, its base-2 logarithm, and half of it.
const LEVEL_BITS: i64 = 1 << LOG2_LEVEL_BITS;
const LOG2_LEVEL_BITS: u32 = 9;
const HALF_LEVEL_BITS: i64 = LEVEL_BITS / 2;
/// The factor between consecutive levels, and its reciprocal.
const LEVEL_SCALE: f64 = compute_power_of_two(LEVEL_BITS);
const INVERSE_LEVEL_SCALE: f64 = compute_power_of_two(-LEVEL_BITS);
/// The level of zero. It is below that of any other value, and its product with `LEVEL_BITS` does
/// not overflow.
const ZERO_LEVEL: i64 = i64::MIN / 4096;
/// The level of infinities and NaNs, which is above that of any other value.
const NON_FINITE_LEVEL: i64 = -ZERO_LEVEL;
/// `f64::exp` returns a normal number for arguments of smaller magnitude.
const MAX_DIRECT_LOGARITHM: f64 = 700.0;

/// Returns `2^exponent`, which must be a normal `f64`.
const fn compute_power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + EXPONENT_BIAS) as u64) << FRACTION_BITS)
}

/// Returns the exponent field of `value`.
#[inline(always)]
fn get_biased_exponent(value: f64) -> i64 {
    (value.to_bits() >> FRACTION_BITS) as i64 & NON_FINITE_EXPONENT
}

/// Returns `value · 2^exponent`. Both `value` and the result must be normal.
#[inline(always)]
fn shift_exponent(value: f64, exponent: i64) -> f64 {
    f64::from_bits(value.to_bits().wrapping_add((exponent as u64) << FRACTION_BITS))
}

/// Returns the level of a number with the binary `exponent`.
#[inline(always)]
fn compute_level(exponent: i64) -> i64 {
    (exponent + HALF_LEVEL_BITS) >> LOG2_LEVEL_BITS
}

/// A real number that neither underflows nor overflows, such as a decay rate of `2.47e-831`.
///
/// ```
/// use qsd_core::Wide;
///
/// let tiny = Wide::from(2e-300) * Wide::from(1e-300);
/// assert_eq!(tiny.to_f64(), 0.0);
/// assert_eq!(format!("{tiny:.2e}"), "2.00e-600");
/// ```
///
/// It is an ndarray scalar, so arrays have `sum`, `dot` and arithmetic with a scalar:
///
/// ```
/// use qsd_core::{Wide, ndarray::array};
///
/// let vector = array![3e-200, 4e-200].mapv(Wide::from);
/// assert_eq!(format!("{:.1e}", vector.dot(&vector)), "2.5e-399");
/// assert_eq!(format!("{:.1e}", (&vector / vector.sum())[0]), "4.3e-1");
/// ```
#[derive(Clone, Copy, PartialEq)]
pub struct Wide {
    mantissa: f64,
    level: i64,
}

impl Wide {
    /// Zero.
    pub const ZERO: Wide = Wide { mantissa: 0.0, level: ZERO_LEVEL };
    /// One.
    pub const ONE: Wide = Wide { mantissa: 1.0, level: 0 };
    /// Positive infinity, for an infinite expected time. It is not a valid arithmetic operand.
    pub const INFINITY: Wide = Wide { mantissa: f64::INFINITY, level: NON_FINITE_LEVEL };

    /// Returns `mantissa · 2^(512 · level)` in normalised form.
    #[inline(always)]
    fn new(mantissa: f64, level: i64) -> Wide {
        let exponent = get_biased_exponent(mantissa) - EXPONENT_BIAS;
        if (-HALF_LEVEL_BITS..HALF_LEVEL_BITS).contains(&exponent) {
            Wide { mantissa, level }
        } else if mantissa == 0.0 {
            Wide::ZERO
        } else {
            Wide::normalize_mantissa(mantissa, level)
        }
    }

    /// Scales the non-zero `mantissa` into its range, and adjusts `level` to compensate.
    #[cold]
    fn normalize_mantissa(mut mantissa: f64, mut level: i64) -> Wide {
        if !mantissa.is_finite() {
            return Wide { mantissa, level: NON_FINITE_LEVEL };
        }
        while mantissa.abs() >= compute_power_of_two(HALF_LEVEL_BITS) {
            mantissa *= INVERSE_LEVEL_SCALE;
            level += 1;
        }
        while mantissa.abs() < compute_power_of_two(-HALF_LEVEL_BITS) {
            mantissa *= LEVEL_SCALE;
            level -= 1;
        }
        Wide { mantissa, level }
    }

    /// Returns `value · 2^exponent`, exactly.
    #[inline(always)]
    pub fn from_parts(value: f64, exponent: i64) -> Wide {
        let biased_exponent = get_biased_exponent(value);
        if biased_exponent == 0 || biased_exponent == NON_FINITE_EXPONENT {
            let level = compute_level(exponent);
            let mantissa = compute_power_of_two(exponent - level * LEVEL_BITS);
            return Wide::from(value) * Wide { mantissa, level };
        }
        let level = compute_level(biased_exponent - EXPONENT_BIAS + exponent);
        Wide { mantissa: shift_exponent(value, exponent - level * LEVEL_BITS), level }
    }

    /// Returns the number whose natural logarithm is `logarithm`.
    pub fn from_ln(logarithm: f64) -> Wide {
        if logarithm.abs() < MAX_DIRECT_LOGARITHM || !logarithm.is_finite() {
            return Wide::from(logarithm.exp());
        }
        let exponent = (logarithm / LN_2).round();
        Wide::from_parts((logarithm - exponent * LN_2).exp(), exponent as i64)
    }

    /// Returns `self · 2^exponent` as an `f64`: zero below the normal range, and infinite above it.
    #[inline(always)]
    pub fn to_scaled_f64(self, exponent: i64) -> f64 {
        let result_exponent = self.get_binary_exponent() + exponent;
        if self.is_zero() || result_exponent < MIN_NORMAL_EXPONENT {
            0.0
        } else if result_exponent > MAX_NORMAL_EXPONENT {
            self.mantissa * f64::INFINITY
        } else {
            shift_exponent(self.mantissa, self.level * LEVEL_BITS + exponent)
        }
    }

    /// Returns the nearest `f64`, which is zero or infinite outside the range of `f64`.
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        match self.level {
            0 => self.mantissa,
            -1 => self.mantissa * INVERSE_LEVEL_SCALE,
            1 => self.mantissa * LEVEL_SCALE,
            -2 => self.mantissa * INVERSE_LEVEL_SCALE * INVERSE_LEVEL_SCALE,
            2 => self.mantissa * LEVEL_SCALE * LEVEL_SCALE,
            ..0 => 0.0,
            _ => self.mantissa * f64::INFINITY,
        }
    }

    /// Returns `floor(log2 |self|)`. For zero, the result is below that of any other value.
    #[inline(always)]
    pub fn get_binary_exponent(self) -> i64 {
        get_biased_exponent(self.mantissa) - EXPONENT_BIAS + self.level * LEVEL_BITS
    }

    /// Returns the base-10 logarithm, which is negative infinity for zero.
    #[inline]
    pub fn log10(self) -> f64 {
        self.mantissa.log10() + (self.level * LEVEL_BITS) as f64 * LOG10_2
    }

    /// Returns the natural logarithm, which is negative infinity for zero.
    #[inline]
    pub fn ln(self) -> f64 {
        self.mantissa.ln() + (self.level * LEVEL_BITS) as f64 * LN_2
    }

    /// Returns the square root.
    pub fn sqrt(self) -> Wide {
        let odd_level_scale = if self.level & 1 == 1 { LEVEL_SCALE } else { 1.0 };
        Wide::new((self.mantissa * odd_level_scale).sqrt(), self.level >> 1)
    }

    /// Returns the absolute value.
    #[inline(always)]
    pub fn abs(self) -> Wide {
        Wide { mantissa: self.mantissa.abs(), ..self }
    }

    /// Returns `1 / self`.
    #[inline(always)]
    pub fn recip(self) -> Wide {
        Wide::ONE / self
    }

    /// Returns whether the value is exactly zero.
    #[inline(always)]
    pub fn is_zero(self) -> bool {
        self.mantissa == 0.0
    }

    /// Returns whether the value is greater than zero.
    #[inline(always)]
    pub fn is_positive(self) -> bool {
        self.mantissa > 0.0
    }

    /// Returns the smaller of `self` and `other`.
    #[inline(always)]
    pub fn min(self, other: Wide) -> Wide {
        if other < self { other } else { self }
    }

    /// Returns the larger of `self` and `other`.
    #[inline(always)]
    pub fn max(self, other: Wide) -> Wide {
        if other > self { other } else { self }
    }

    /// Returns `|self / expected − 1|`, or 0 if both are zero.
    pub fn relative_error(self, expected: Wide) -> f64 {
        if self == expected { 0.0 } else { ((self - expected) / expected).to_f64().abs() }
    }
}

impl From<f64> for Wide {
    #[inline(always)]
    fn from(value: f64) -> Wide {
        Wide::new(value, 0)
    }
}

impl Default for Wide {
    fn default() -> Wide {
        Wide::ZERO
    }
}
