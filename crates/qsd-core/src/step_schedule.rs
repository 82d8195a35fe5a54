//! Step size schedules for stochastic approximation.

use std::fmt;

use serde::de::{self, MapAccess, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

/// The step size `max(scale · n^−power, floor)` at iteration `n = 1, 2, …`.
///
/// It deserialises from a number, for a constant step size, or from a table with any of `scale`
/// (default 1), `power` (default 0) and `floor` (default 0).
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct StepSchedule {
    scale: f64,
    power: f64,
    floor: f64,
}

/// The reason why parameters do not define a [`StepSchedule`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its field")]
pub enum StepScheduleError {
    #[error("the step size must be positive and finite, got {0}")]
    InvalidScale(f64),
    /// A negative power gives increasing step sizes, and a power above 1 gives a finite sum.
    #[error("the step size's `power` must be between 0 and 1, got {0}")]
    InvalidPower(f64),
    #[error("the step size's `floor` must be finite and non-negative, got {0}")]
    InvalidFloor(f64),
}

impl StepSchedule {
    /// A constant step size of 1.
    pub const ONE: StepSchedule = StepSchedule { scale: 1.0, power: 0.0, floor: 0.0 };

    /// Creates the schedule `max(scale · n^−power, floor)`.
    ///
    /// # Errors
    /// Returns [`StepScheduleError`] unless `scale` is positive, `power` is between 0 and 1,
    /// `floor` is non-negative, and all are finite.
    pub const fn new(scale: f64, power: f64, floor: f64) -> Result<Self, StepScheduleError> {
        if !(scale > 0.0 && scale.is_finite()) {
            Err(StepScheduleError::InvalidScale(scale))
        } else if !(power >= 0.0 && power <= 1.0) {
            Err(StepScheduleError::InvalidPower(power))
        } else if !(floor >= 0.0 && floor.is_finite()) {
            Err(StepScheduleError::InvalidFloor(floor))
        } else {
            Ok(StepSchedule { scale, power, floor })
        }
    }

    /// Creates a schedule with the constant `step_size`.
    ///
    /// # Errors
    /// Returns [`StepScheduleError::InvalidScale`] unless `step_size` is positive and finite.
    pub const fn from_constant(step_size: f64) -> Result<Self, StepScheduleError> {
        StepSchedule::new(step_size, 0.0, 0.0)
    }

    /// Returns the step size at `iteration`, which starts at 1.
    #[inline]
    pub fn get_step_size(&self, iteration: u64) -> f64 {
        let decay = if self.power == 0.0 { 1.0 } else { (iteration as f64).powf(-self.power) };
        (self.scale * decay).max(self.floor)
    }
}

impl<'de> Deserialize<'de> for StepSchedule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<StepSchedule, D::Error> {
        deserializer.deserialize_any(StepScheduleVisitor)
    }
}

/// The table form of a schedule.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScheduleTable {
    scale: Option<f64>,
    power: Option<f64>,
    floor: Option<f64>,
}

/// Accepts a number or a [`ScheduleTable`].
struct StepScheduleVisitor;

impl<'de> Visitor<'de> for StepScheduleVisitor {
    type Value = StepSchedule;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a step size: a number, or a table with `scale`, `power` and `floor`")
    }

    fn visit_f64<E: de::Error>(self, step_size: f64) -> Result<StepSchedule, E> {
        StepSchedule::from_constant(step_size).map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, step_size: i64) -> Result<StepSchedule, E> {
        self.visit_f64(step_size as f64)
    }

    fn visit_u64<E: de::Error>(self, step_size: u64) -> Result<StepSchedule, E> {
        self.visit_f64(step_size as f64)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<StepSchedule, A::Error> {
        let ScheduleTable { scale, power, floor } =
            ScheduleTable::deserialize(MapAccessDeserializer::new(map))?;
        StepSchedule::new(scale.unwrap_or(1.0), power.unwrap_or(0.0), floor.unwrap_or(0.0))
            .map_err(de::Error::custom)
    }
}
