//! Parsing and validation of the values that several commands take.

use std::ops::RangeInclusive;

#[cfg(feature = "clap")]
pub(crate) use qsd_io::argument_parsers::create_enum_parser;
use serde::de::{Deserialize, Deserializer, Error as _};

use crate::error::Error;

/// Below this range rounding dominates, and above it no digit is significant.
const TOLERANCE_RANGE: RangeInclusive<f64> = 1e-14..=0.1;
/// A count of this size still fits in an `i64`.
const MAX_COUNT: f64 = 1e18;
const COUNT_REQUIREMENT: &str = "an integer from 1 to 1e18";

pub(crate) fn validate_tolerance(tolerance: f64) -> Result<(), Error> {
    if TOLERANCE_RANGE.contains(&tolerance) {
        return Ok(());
    }
    let (min, max) = TOLERANCE_RANGE.into_inner();
    let requirement = format!("a number from {min:e} to {max}, got {tolerance:?}");
    Err(Error::InvalidOption { option: "tolerance", requirement })
}

pub(crate) fn validate_transition_budget(budget: Option<u64>) -> Result<(), Error> {
    match budget {
        Some(budget) if !(1..=MAX_COUNT as u64).contains(&budget) => {
            let requirement = format!("{COUNT_REQUIREMENT}, got {budget}");
            Err(Error::InvalidOption { option: "transitions", requirement })
        }
        _ => Ok(()),
    }
}

/// Converts a float such as `1e7` to a positive count.
///
/// # Errors
/// A message if `value` is not an integer from 1 to 1e18.
pub fn convert_count(value: f64) -> Result<u64, String> {
    if (1.0..=MAX_COUNT).contains(&value) && value.fract() == 0.0 {
        Ok(value as u64)
    } else {
        Err(format!("expected {COUNT_REQUIREMENT}, got {value}"))
    }
}

/// Parses a positive count, which may be written `1e7` or `10_000`.
///
/// # Errors
/// A message if `text` is not an integer from 1 to 1e18.
pub fn parse_count(text: &str) -> Result<u64, String> {
    let value = text.replace('_', "").parse();
    convert_count(value.map_err(|_| format!("expected {COUNT_REQUIREMENT}, such as 1e7"))?)
}

/// Deserializes an optional positive count, which may be a float such as `1e7`.
///
/// # Errors
/// If it is not an integer from 1 to 1e18.
pub fn deserialize_optional_count<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<u64>, D::Error> {
    let value = Option::<f64>::deserialize(deserializer)?;
    value.map(convert_count).transpose().map_err(D::Error::custom)
}
