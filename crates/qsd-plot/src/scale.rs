//! Selects the range of an axis and the spacing of its ticks.

/// The maximum number of tick intervals that the data spans.
const MAX_INTERVAL_COUNT: f64 = 7.0;
/// The leading digits of a tick step.
const STEP_MANTISSAS: [f64; 3] = [1.0, 2.0, 5.0];
/// The relative difference below which two coordinates are treated as equal.
const ROUNDING_TOLERANCE: f64 = 1e-9;

/// The coordinates at which ticks may lie.
#[derive(Clone, Copy, Debug)]
pub(crate) enum TickKind {
    Integer,
    Real,
}

/// The range of an axis and the distance between its ticks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    pub(crate) min: f64,
    pub(crate) max: f64,
    pub(crate) tick_step: f64,
}

impl Scale {
    /// Returns a scale that covers the finite `values`, and starts and ends at a tick.
    pub(crate) fn from_values(values: impl IntoIterator<Item = f64>, tick_kind: TickKind) -> Scale {
        let mut min = f64::INFINITY;
        let mut max = f64::NEG_INFINITY;
        for value in values.into_iter().filter(|value| value.is_finite()) {
            min = min.min(value);
            max = max.max(value);
        }
        if min > max {
            // No value is finite.
            min = 0.0;
            max = 1.0;
        } else if max - min <= ROUNDING_TOLERANCE * max.abs() {
            // The values are all equal.
            min -= 1.0;
            max += 1.0;
        }
        let tick_step = select_tick_step(max - min, tick_kind);
        Scale {
            min: (min / tick_step + ROUNDING_TOLERANCE).floor() * tick_step,
            max: (max / tick_step - ROUNDING_TOLERANCE).ceil() * tick_step,
            tick_step,
        }
    }

    /// Returns a scale from exactly `min` to `max`, with integer ticks.
    pub(crate) fn from_exact_range(min: f64, max: f64) -> Scale {
        Scale { min, max, ..Scale::from_values([min, max], TickKind::Integer) }
    }

    /// Maps `value` linearly, so that the range becomes 0 to 1.
    pub(crate) fn normalize_value(self, value: f64) -> f64 {
        (value - self.min) / (self.max - self.min)
    }
}

/// Returns the smallest round step that divides `width` into at most [`MAX_INTERVAL_COUNT`]
/// intervals.
fn select_tick_step(width: f64, tick_kind: TickKind) -> f64 {
    let min_step = width / MAX_INTERVAL_COUNT;
    let decade = 10f64.powf(min_step.log10().floor());
    let mut steps = STEP_MANTISSAS.iter().map(|mantissa| mantissa * decade);
    let step = steps.find(|&step| step >= min_step).unwrap_or(10.0 * decade);
    match tick_kind {
        TickKind::Integer => step.max(1.0),
        TickKind::Real => step,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scale_covers_finite_values_with_round_ticks() {
        let scale = Scale::from_values([-830.6, -0.2, f64::NEG_INFINITY], TickKind::Integer);
        assert_eq!(scale.min, -1000.0);
        assert_eq!(scale.max, 0.0);
        assert_eq!(scale.tick_step, 200.0);
    }

    #[test]
    fn scale_without_finite_values_is_unit_interval() {
        let scale = Scale::from_values([f64::NAN], TickKind::Real);
        assert_eq!(scale.min, 0.0);
        assert_eq!(scale.max, 1.0);
    }
}
