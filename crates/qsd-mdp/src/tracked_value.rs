//! Signed values that carry the magnitude of the terms from which they were summed.

use std::ops::{Add, AddAssign, Mul, Neg, Sub};

use qsd_core::Wide;
use qsd_exact::Resolvent;

use crate::error::Error;

/// A value whose absolute error is the solver's relative error times `magnitude`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct TrackedValue {
    pub(crate) value: Wide,
    /// The sum of the absolute values of the terms.
    pub(crate) magnitude: Wide,
}

impl From<Wide> for TrackedValue {
    fn from(value: Wide) -> TrackedValue {
        TrackedValue { value, magnitude: value.abs() }
    }
}

impl From<f64> for TrackedValue {
    fn from(value: f64) -> TrackedValue {
        Wide::from(value).into()
    }
}

impl Add for TrackedValue {
    type Output = TrackedValue;

    #[inline]
    fn add(self, other: TrackedValue) -> TrackedValue {
        TrackedValue {
            value: self.value + other.value,
            magnitude: self.magnitude + other.magnitude,
        }
    }
}

impl AddAssign for TrackedValue {
    #[inline]
    fn add_assign(&mut self, other: TrackedValue) {
        *self = *self + other;
    }
}

impl Neg for TrackedValue {
    type Output = TrackedValue;

    #[inline]
    fn neg(self) -> TrackedValue {
        TrackedValue { value: -self.value, ..self }
    }
}

impl Sub for TrackedValue {
    type Output = TrackedValue;

    #[inline]
    fn sub(self, other: TrackedValue) -> TrackedValue {
        self + -other
    }
}

impl Mul<Wide> for TrackedValue {
    type Output = TrackedValue;

    #[inline]
    fn mul(self, factor: Wide) -> TrackedValue {
        TrackedValue { value: self.value * factor, magnitude: self.magnitude * factor.abs() }
    }
}

/// Solves `M x = source`. The positive and negative terms are solved separately, each without
/// subtraction, so that the result has a known magnitude.
pub(crate) fn solve_signed(
    resolvent: &mut Resolvent,
    source: &[TrackedValue],
) -> Result<Vec<TrackedValue>, Error> {
    let mut solve_part = |sign: f64| {
        let get_part =
            |term: &TrackedValue| ((term.magnitude + term.value * sign) * 0.5).max(Wide::ZERO);
        resolvent.solve_right(source.iter().map(get_part).collect())
    };
    let positive_parts = solve_part(1.0)?;
    let negative_parts = solve_part(-1.0)?;
    let combine_parts = |(positive, negative): (Wide, Wide)| TrackedValue {
        value: positive - negative,
        magnitude: positive + negative,
    };
    Ok(positive_parts.into_iter().zip(negative_parts).map(combine_parts).collect())
}
