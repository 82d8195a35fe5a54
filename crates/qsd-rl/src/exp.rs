//! Exponential functions without branches or calls, so that loops over them vectorise.
//!
//! Both write `x = n ln 2 + r` with integer `n` and `|r| ≤ ln 2 / 2`, evaluate `e^r` by its Taylor
//! polynomial, and construct `2^n` from its bits.

use std::array::from_fn;
use std::f64::consts::LOG2_E;

use crate::simd::Lanes;

/// The leading part of `ln 2`, with few enough bits that its product with any `n` is exact.
const LN_2_HIGH: f64 = 0.693_145_751_953_125;
/// `ln 2 − LN_2_HIGH`.
const LN_2_LOW: f64 = 1.428_606_820_309_417_3e-6;

const F64_FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const F64_EXPONENT_BIAS: u64 = 1023;
/// Adding this to an `f64` rounds it to an integer, which is then in the low bits of the sum.
const F64_ROUNDING_OFFSET: f64 = (3u64 << (F64_FRACTION_BITS - 1)) as f64;
const F32_FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const F32_EXPONENT_BIAS: u32 = 127;
/// The equivalent of [`F64_ROUNDING_OFFSET`] for `f32`.
const F32_ROUNDING_OFFSET: f32 = (3u32 << (F32_FRACTION_BITS - 1)) as f32;

/// [`compute_exp_non_positive`] returns zero at and below this argument.
const MIN_ARGUMENT: f64 = -700.0;
/// An argument with `n = −1023`, for which the bits of `2^n` are all zero.
const ZERO_RESULT_ARGUMENT: f64 = -709.1;

/// The polynomial degree that reaches single precision.
const F32_DEGREE: usize = 6;
/// `1 / k!` for `k` up to 13, the degree that reaches double precision.
const TAYLOR_COEFFICIENTS: [f64; 14] = {
    let mut coefficients = [1.0; 14];
    let mut degree = 2;
    while degree < coefficients.len() {
        coefficients[degree] = coefficients[degree - 1] / degree as f64;
        degree += 1;
    }
    coefficients
};

/// Returns `compute_lane(lane)` for each lane, without a loop.
#[inline(always)]
fn map_lanes(compute_lane: impl Fn(usize) -> f64) -> Lanes {
    [compute_lane(0), compute_lane(1), compute_lane(2), compute_lane(3)]
}

/// Returns `e^x` for each `x ≤ 0` of `arguments`, within a few ULP; zero below `e^−700`.
#[inline(always)]
pub(crate) fn compute_exp_non_positive(arguments: Lanes) -> Lanes {
    let clamped = map_lanes(|lane| {
        if arguments[lane] > MIN_ARGUMENT { arguments[lane] } else { ZERO_RESULT_ARGUMENT }
    });
    let shifted = map_lanes(|lane| clamped[lane] * LOG2_E + F64_ROUNDING_OFFSET);
    let exponent = map_lanes(|lane| shifted[lane] - F64_ROUNDING_OFFSET);
    let remainder =
        map_lanes(|lane| clamped[lane] - exponent[lane] * LN_2_HIGH - exponent[lane] * LN_2_LOW);
    let polynomial = evaluate_taylor_polynomial(remainder);
    map_lanes(|lane| {
        let scale_bits =
            shifted[lane].to_bits().wrapping_add(F64_EXPONENT_BIAS) << F64_FRACTION_BITS;
        polynomial[lane] * f64::from_bits(scale_bits)
    })
}

/// Evaluates the degree-13 Taylor polynomial of the exponential at `argument` by Estrin's scheme,
/// whose dependency chain is shorter than Horner's.
#[inline(always)]
fn evaluate_taylor_polynomial(argument: Lanes) -> Lanes {
    let sum_pair = |degree: usize| {
        map_lanes(|lane| {
            TAYLOR_COEFFICIENTS[degree] + TAYLOR_COEFFICIENTS[degree + 1] * argument[lane]
        })
    };
    let combine_terms = |low: Lanes, high: Lanes, power: Lanes| {
        map_lanes(|lane| low[lane] + high[lane] * power[lane])
    };
    let square_lanes = |values: Lanes| map_lanes(|lane| values[lane] * values[lane]);
    let second_power = square_lanes(argument);
    let fourth_power = square_lanes(second_power);
    let terms_0_to_3 = combine_terms(sum_pair(0), sum_pair(2), second_power);
    let terms_4_to_7 = combine_terms(sum_pair(4), sum_pair(6), second_power);
    let terms_8_to_11 = combine_terms(sum_pair(8), sum_pair(10), second_power);
    let terms_0_to_7 = combine_terms(terms_0_to_3, terms_4_to_7, fourth_power);
    let terms_8_to_13 = combine_terms(terms_8_to_11, sum_pair(12), fourth_power);
    combine_terms(terms_0_to_7, terms_8_to_13, square_lanes(fourth_power))
}

/// Returns `e^x` in single precision for each `x` of `arguments`, clamped to `±limit`. `limit`
/// must be below 80.
#[inline(always)]
pub(crate) fn compute_exp_f32<const N: usize>(arguments: [f32; N], limit: f32) -> [f32; N] {
    let clamped: [f32; N] =
        from_fn(|lane| if arguments[lane] > -limit { arguments[lane] } else { -limit });
    let clamped: [f32; N] =
        from_fn(|lane| if clamped[lane] < limit { clamped[lane] } else { limit });
    let shifted: [f32; N] =
        from_fn(|lane| clamped[lane].mul_add(LOG2_E as f32, F32_ROUNDING_OFFSET));
    let exponent: [f32; N] = from_fn(|lane| shifted[lane] - F32_ROUNDING_OFFSET);
    let remainder: [f32; N] = from_fn(|lane| {
        clamped[lane] - exponent[lane] * LN_2_HIGH as f32 - exponent[lane] * LN_2_LOW as f32
    });
    let mut polynomial = [TAYLOR_COEFFICIENTS[F32_DEGREE] as f32; N];
    for &coefficient in TAYLOR_COEFFICIENTS[..F32_DEGREE].iter().rev() {
        polynomial = from_fn(|lane| polynomial[lane].mul_add(remainder[lane], coefficient as f32));
    }
    from_fn(|lane| {
        let scale_bits =
            shifted[lane].to_bits().wrapping_add(F32_EXPONENT_BIAS) << F32_FRACTION_BITS;
        polynomial[lane] * f32::from_bits(scale_bits)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn double_precision_matches_std_exp() {
        for argument in (0..100_000).map(|index| -0.006_999 * f64::from(index)) {
            let [actual, ..] = compute_exp_non_positive([argument; 4]);
            assert!((actual / argument.exp() - 1.0).abs() < 1e-15, "argument {argument}");
        }
    }

    #[test]
    fn single_precision_matches_std_exp() {
        for argument in (-3000..3000).map(|index| 0.01 * index as f32) {
            let [actual] = compute_exp_f32([argument], 30.0);
            assert!((actual / argument.exp() - 1.0).abs() < 5e-7, "argument {argument}");
        }
    }

    #[test]
    fn arguments_below_minimum_return_zero() {
        let arguments = [f64::NEG_INFINITY, -701.0, -1e300, 0.0];
        assert_eq!(compute_exp_non_positive(arguments), [0.0, 0.0, 0.0, 1.0]);
    }
}
