//! The precision of a file's numbers, and the rounding error that it implies for a row sum.

use std::ops::RangeInclusive;

/// The largest fraction of a row's sum that rounding can explain.
pub const MAX_RELATIVE_ROUNDING: f64 = 0.02;
/// Decimals with at most this many places or significant digits are taken as typed, and so exact.
const MAX_TYPED_DIGITS: i32 = 4;
/// The significant digits from which a decimal carries double precision.
const DOUBLE_DIGITS: i32 = 15;
/// The significant digits that suffice for any `f64`.
const MAX_DOUBLE_DIGITS: i32 = 17;
/// The numbers of significant digits with which single-precision values are printed.
const SINGLE_DIGITS: RangeInclusive<i32> = 7..=9;
/// The number of values from which a [`Precision`] or a [`Resolution`] is detected.
const SAMPLE_SIZE: usize = 10_000;
/// A value below this many units of the last decimal place has at most three significant digits.
const MAX_COARSE_UNITS: f64 = 1e3;
/// Digit counts are capped at this, so that arithmetic on them cannot overflow.
const MAX_COUNTED_DIGITS: usize = 1000;
/// A zero with this many decimal places, such as `0.00`, may be a rounded positive number.
const MIN_ROUNDED_ZERO_PLACES: i32 = 2;

/// The numbers of digits with which a decimal is written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Digits {
    significant: i32,
    /// The decimal places, once any exponent is applied; negative for `1e3`.
    places: i32,
}

impl Digits {
    /// Counts the digits of `text`; `None` if it is not a decimal.
    fn from_text(text: &str) -> Option<Digits> {
        let text = text.trim();
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let magnitude = mantissa.trim_start_matches(['-', '+']);
        let (integer_part, fraction) = magnitude.split_once('.').unwrap_or((mantissa, ""));
        let exponent = i32::from(exponent.parse::<i16>().ok()?);
        if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let digits = integer_part.bytes().chain(fraction.bytes()).filter(u8::is_ascii_digit);
        let significant_count = digits.skip_while(|&digit| digit == b'0').count();
        Some(Digits {
            significant: significant_count.min(MAX_COUNTED_DIGITS) as i32,
            places: fraction.len().min(MAX_COUNTED_DIGITS) as i32 - exponent,
        })
    }

    /// Counts the digits of the shortest decimal that parses to `value`.
    fn from_value(value: f64) -> Digits {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format(value);
        Digits::from_text(text.strip_suffix(".0").unwrap_or(text))
            .unwrap_or(Digits { significant: MAX_DOUBLE_DIGITS, places: MAX_DOUBLE_DIGITS })
    }

    fn select_min(self, other: Digits) -> Digits {
        Digits {
            significant: self.significant.min(other.significant),
            places: self.places.min(other.places),
        }
    }

    fn select_max(self, other: Digits) -> Digits {
        Digits {
            significant: self.significant.max(other.significant),
            places: self.places.max(other.places),
        }
    }

    /// Returns the value of a unit in the last decimal place.
    fn compute_last_place_unit(self) -> f64 {
        10f64.powi(-self.places)
    }
}

/// The precision with which a file's numbers are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Precision {
    /// Binary numbers, which may have been converted from single precision.
    Binary,
    /// Decimal text.
    Printed {
        /// The fewest digits in the text. They include trailing zeros, which a value does not show.
        min_digits: Digits,
        /// Whether a zero may be a rounded positive number.
        has_rounded_zeros: bool,
    },
}

impl Precision {
    /// Infers the precision of a file from the `texts` of its first numbers.
    pub(crate) fn from_texts<S: AsRef<str>>(texts: impl Iterator<Item = S>) -> Precision {
        let mut min_digits: Option<Digits> = None;
        let mut has_rounded_zeros = false;
        for digits in texts.take(SAMPLE_SIZE).filter_map(|text| Digits::from_text(text.as_ref())) {
            if digits.significant == 0 {
                has_rounded_zeros |= digits.places >= MIN_ROUNDED_ZERO_PLACES;
            } else if digits.places > 0 {
                min_digits = Some(min_digits.unwrap_or(digits).select_min(digits));
            }
        }
        Precision::Printed { min_digits: min_digits.unwrap_or_default(), has_rounded_zeros }
    }

    /// Infers the precision from `cells`, which may have either decimal mark.
    pub(crate) fn from_cells<'a>(cells: impl Iterator<Item = &'a str>) -> Precision {
        Precision::from_texts(cells.map(|cell| cell.replace(',', ".")))
    }

    /// Returns the largest rounding error of the sum of a row that has the non-zero `values` and
    /// `zero_count` zeros.
    pub(crate) fn bound_row_error(self, values: &[f64], zero_count: usize) -> f64 {
        let Precision::Printed { min_digits, has_rounded_zeros } = self else {
            let magnitude: f64 = values.iter().map(|value| value.abs()).sum();
            return f64::from(f32::EPSILON) * compute_summation_factor(values.len()) * magnitude;
        };
        // A row has the precision of its longest entry, in significant digits or in places.
        let mut row_digits = min_digits;
        let mut leading_exponents = Vec::with_capacity(values.len());
        for &value in values {
            let digits = Digits::from_value(value);
            row_digits = row_digits.select_max(digits);
            leading_exponents.push(digits.significant - digits.places);
        }
        let value_units: f64 = leading_exponents
            .iter()
            .map(|exponent| 10f64.powi((exponent - row_digits.significant).max(-row_digits.places)))
            .sum();
        let zero_units = if has_rounded_zeros {
            zero_count as f64 * row_digits.compute_last_place_unit()
        } else {
            0.0
        };
        0.5 * (value_units + zero_units)
    }
}

/// Returns the factor by which normalising `term_count` binary values increases their error.
fn compute_summation_factor(term_count: usize) -> f64 {
    1.0 + (term_count as f64).sqrt()
}

/// The highest precision that any of a matrix's values shows, whatever format stored them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Resolution {
    /// Short decimals, which are exact.
    Typed,
    /// Decimals that are rounded to either of these numbers of digits.
    Decimal(Digits),
    Single,
    Double,
}

impl Resolution {
    /// Detects the resolution from a sample of `values`.
    pub(crate) fn from_values(values: &[f64]) -> Resolution {
        let is_widened_single = |value: f64| f64::from(value as f32) == value;
        let is_printed_single =
            |value: f64| zmij::Buffer::new().format(value as f32).parse() == Ok(value);
        // An odd stride does not align with the rows of a banded matrix.
        let stride = (values.len() / SAMPLE_SIZE) | 1;
        let iter_sample = || values.iter().copied().step_by(stride);
        let mut max_digits = Digits::default();
        for value in iter_sample() {
            let digits = Digits::from_value(value);
            if digits.significant >= DOUBLE_DIGITS && !is_widened_single(value) {
                return Resolution::Double;
            }
            max_digits = max_digits.select_max(digits);
        }
        let Digits { significant, places } = max_digits;
        if significant.min(places) <= MAX_TYPED_DIGITS {
            Resolution::Typed
        } else if iter_sample().all(is_widened_single) {
            // Binary fractions with few digits, such as 1/64, are exact.
            if significant >= DOUBLE_DIGITS { Resolution::Single } else { Resolution::Double }
        } else if SINGLE_DIGITS.contains(&significant) && iter_sample().all(is_printed_single) {
            Resolution::Single
        } else {
            Resolution::Decimal(max_digits)
        }
    }

    /// Returns the largest rounding error of `value`.
    pub(crate) fn bound_entry_error(self, value: f64) -> f64 {
        match self {
            Resolution::Typed => 0.0,
            Resolution::Single => f64::from(f32::EPSILON) * value.abs(),
            Resolution::Double => f64::EPSILON * value.abs(),
            Resolution::Decimal(digits) => {
                let leading_exponent = value.abs().log10().floor();
                let last_digit_unit =
                    10f64.powf(leading_exponent + f64::from(1 - digits.significant));
                0.5 * last_digit_unit.max(digits.compute_last_place_unit())
            }
        }
    }

    /// Returns whether `value` is so near the last decimal place that similar values may have been
    /// rounded to zero.
    pub(crate) fn is_near_last_place(self, value: f64) -> bool {
        let Resolution::Decimal(digits) = self else {
            return false;
        };
        value.abs() < MAX_COARSE_UNITS * digits.compute_last_place_unit()
    }

    /// Returns the largest rounding error of the sum of a row's non-zero `values`.
    pub(crate) fn bound_sum_error(self, values: &[f64]) -> f64 {
        let entry_error: f64 = values.iter().map(|&value| self.bound_entry_error(value)).sum();
        if matches!(self, Resolution::Single | Resolution::Double) {
            entry_error * compute_summation_factor(values.len())
        } else if values.iter().any(|&value| self.is_near_last_place(value)) {
            // Doubling allows for entries that were rounded to zero.
            2.0 * entry_error
        } else {
            entry_error
        }
    }
}

/// Returns the largest rounding error of the sum of those `values` that are not short decimals.
pub(crate) fn bound_long_decimal_error(values: &[f64]) -> f64 {
    values
        .iter()
        .map(|&value| Digits::from_value(value))
        .filter(|digits| digits.significant > MAX_TYPED_DIGITS)
        .map(|digits| 0.5 * digits.compute_last_place_unit())
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trailing_zeros_count_as_digits() {
        for (texts, expected) in [(["0.5", "0.49"], 0.01), (["5.0000e-01", "4.9000e-01"], 1e-5)] {
            let error = Precision::from_texts(texts.iter()).bound_row_error(&[0.5, 0.49], 0);
            assert!((error / expected - 1.0).abs() < 1e-12, "{texts:?}: {error}");
        }
    }

    #[test]
    fn resolution_is_detected_from_the_values() {
        let widened_single = f64::from(1.0f32 / 3.0);
        let cases: [(&[f64], Resolution); 7] = [
            (&[0.95, 0.04, 1e-7], Resolution::Typed),
            (&[1234.5678, 2.0], Resolution::Typed),
            (&[0.333333, 0.000012], Resolution::Decimal(Digits { significant: 6, places: 6 })),
            (&[widened_single, 0.5], Resolution::Single),
            (&[0.33333334, 0.6666667], Resolution::Single),
            (&[1.0 / 3.0, 0.5], Resolution::Double),
            (&[63.0 / 64.0, 1.0 / 64.0], Resolution::Double),
        ];
        for (values, expected) in cases {
            assert_eq!(Resolution::from_values(values), expected, "{values:?}");
        }
    }
}
