//! Validation of the initial logits `θ` of the tabular methods.

use ndarray::ArrayView1;
use qsd_core::{Chain, SetupError};

/// Checks that `theta` has one logit for each state of `chain` except the last.
pub(crate) fn validate_logit_count(
    theta: ArrayView1<f64>,
    chain: &Chain,
) -> Result<(), SetupError> {
    let expected = chain.states() - 1;
    if theta.len() == expected {
        Ok(())
    } else {
        Err(SetupError::LengthMismatch { found: theta.len(), expected })
    }
}

/// Checks every logit of `theta` with `is_valid`. `allowed` describes the valid values.
pub(crate) fn validate_logit_values(
    theta: ArrayView1<f64>,
    is_valid: impl Fn(f64) -> bool,
    allowed: &'static str,
) -> Result<(), SetupError> {
    match theta.iter().position(|&logit| !is_valid(logit)) {
        Some(index) => Err(SetupError::InvalidValue { index, value: theta[index], allowed }),
        None => Ok(()),
    }
}
