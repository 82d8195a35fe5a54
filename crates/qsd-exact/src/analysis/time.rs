//! Operations on times that differ between discrete and continuous time.

use qsd_core::{Time, Wide};

/// The range in which times are rounded; every larger `f64` is an integer.
const MAX_ROUNDED_TIME: f64 = 1e18;
/// Below this decay rate `θ`, `−ln(1 − θ)` equals `θ` to within rounding.
const MIN_NONLINEAR_DECAY_RATE: f64 = 1e-17;
/// Larger discrete decay rates are clamped to this, which keeps `−ln(1 − θ)` finite.
const MAX_DECAY_RATE: f64 = 1.0 - 1e-16;
/// Logarithms of survival probabilities are clamped to this, so that the exponent of a [`Wide`]
/// cannot overflow.
const MIN_LOG_SURVIVAL: f64 = -1e15;
/// Above this number of steps, a single step is below the accuracy of a quantile.
pub(super) const MAX_RESOLVED_STEPS: f64 = 1e13;

/// Returns the spacing of the valid times: 1 in discrete time, and 0 in continuous time.
pub(super) fn get_time_resolution(time_kind: Time) -> Wide {
    if time_kind == Time::Discrete { Wide::ONE } else { Wide::ZERO }
}

/// Returns the duration of one step in units of `time_scale`; 0 in continuous time.
pub(super) fn compute_relative_step(time_kind: Time, time_scale: Wide) -> f64 {
    if time_kind == Time::Discrete { time_scale.recip().to_f64() } else { 0.0 }
}

/// Returns `time`, rounded down to an integer in discrete time.
pub(super) fn round_down_time(time_kind: Time, time: Wide) -> Wide {
    if time_kind == Time::Discrete && time.to_f64() < MAX_ROUNDED_TIME {
        time.to_f64().floor().into()
    } else {
        time
    }
}

/// Returns the `r` for which survival at `decay_rate` is `e^(−rt)`. In discrete time it is `−ln λ`.
pub(super) fn compute_exponential_rate(time_kind: Time, decay_rate: Wide) -> Wide {
    let probability = decay_rate.to_f64();
    if time_kind == Time::Discrete && probability >= MIN_NONLINEAR_DECAY_RATE {
        Wide::from(-(-probability.min(MAX_DECAY_RATE)).ln_1p())
    } else {
        decay_rate
    }
}

/// Returns the survival probability whose natural logarithm is `log_survival`.
pub(super) fn convert_log_survival(log_survival: f64) -> Wide {
    Wide::from_ln(log_survival.max(MIN_LOG_SURVIVAL))
}
