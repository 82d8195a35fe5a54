//! The eigenvalue nearest to the decay rate `θ`, by Arnoldi's method on `(M − σ)⁻¹`. It determines
//! the conditioning, and also the spectral gap unless the slowest mode oscillates.
//!
//! If the gap is far larger than `θ − σ`, rounding along the QSD dominates every other component.
//! A killing rate of about the gap's size is therefore added, by bisection on its logarithm.

use faer::c64;
use qsd_core::Wide;

use super::deflation::Eigenvectors;
use crate::factor::Side;
use crate::inverse::ShiftedInverse;

const MAX_BISECTION_STEPS: usize = 24;
/// The existing shift is kept unless the separation is known to exceed `θ − σ` by this factor.
const MAX_INITIAL_RATIO: f64 = 1e9;
/// The first killing rate, as a fraction of the upper bound on the spectrum.
const INITIAL_KILLING_FRACTION: f64 = 1e-4;
/// Later killing rates, as a fraction of the geometric mean of the bounds on the separation.
const KILLING_FRACTION: f64 = 1e-3;
/// A second eigenvalue of `(θ − σ)(M − σ)⁻¹` with a smaller modulus is dominated by rounding. The
/// separation is then at least [`UNRESOLVED_LOWER_BOUND`] times `θ − σ`.
const MIN_RESOLVED_MODULUS: f64 = 1e-11;
const UNRESOLVED_LOWER_BOUND: f64 = 1e10;
/// A separation below this fraction of `θ − σ` is lost in the cluster of eigenvalues near 1. It is
/// then at most [`CLUSTERED_UPPER_BOUND`] times `θ − σ`.
const MIN_RELATIVE_SEPARATION: f64 = 1e-3;
const CLUSTERED_UPPER_BOUND: f64 = 1e-2;
/// Without a lower bound, the bisection uses this factor times the square of the upper bound, in
/// units of the largest outflow. The killing rate then decreases by growing factors.
const UNBOUNDED_SEARCH_FACTOR: f64 = 1e-8;

/// The difference between an eigenvalue of `M` and the decay rate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Separation {
    /// The real part.
    pub(crate) gap: Wide,
    /// The modulus.
    pub(crate) distance: Wide,
}

/// Returns the separation of the eigenvalue nearest to `decay_rate`, or `None` if it is not
/// resolved. `left` and `right` are the eigenvectors of `decay_rate`, and `min_distance` is an
/// approximate lower bound, which may be zero. The shift of `inverse` may change.
pub(crate) fn compute_separation(
    inverse: &mut ShiftedInverse,
    decay_rate: Wide,
    left: &[Wide],
    right: &[Wide],
    min_distance: Wide,
) -> Option<Separation> {
    let eigenvectors = Eigenvectors { left, right };
    let max_outflow = inverse.compute_max_outflow();
    let mut lower_bound = min_distance;
    // By Gershgorin's theorem, no eigenvalue of `M` has a larger modulus.
    let mut upper_bound = Wide::from(2.0 * max_outflow);
    let initial_shifted_rate = decay_rate - inverse.get_shift();
    if !initial_shifted_rate.is_positive()
        || min_distance > initial_shifted_rate * MAX_INITIAL_RATIO
    {
        inverse.set_killing_rate((upper_bound * INITIAL_KILLING_FRACTION).max(lower_bound));
    }
    for _ in 0..MAX_BISECTION_STEPS {
        let shifted_rate = decay_rate - inverse.get_shift();
        // This is `(θ − σ) / (θ₂ − σ)`, so its reciprocal minus 1 is the separation over `θ − σ`.
        let eigenvalue = find_second_eigenvalue(inverse, shifted_rate, eigenvectors)?;
        let modulus = eigenvalue.re.hypot(eigenvalue.im);
        let relative_gap = eigenvalue.re / modulus / modulus - 1.0;
        let relative_distance = relative_gap.hypot(eigenvalue.im / modulus / modulus);
        if modulus < MIN_RESOLVED_MODULUS {
            lower_bound = shifted_rate * UNRESOLVED_LOWER_BOUND;
        } else if relative_distance < MIN_RELATIVE_SEPARATION && inverse.get_shift() < -decay_rate {
            upper_bound = shifted_rate * CLUSTERED_UPPER_BOUND;
        } else {
            return Some(Separation {
                gap: shifted_rate * relative_gap.max(0.0),
                distance: shifted_rate * relative_distance,
            });
        }
        let positive_lower_bound = if lower_bound.is_positive() {
            lower_bound
        } else {
            upper_bound * upper_bound * (UNBOUNDED_SEARCH_FACTOR / max_outflow)
        };
        inverse.set_killing_rate((positive_lower_bound * upper_bound).sqrt() * KILLING_FRACTION);
    }
    None
}

/// Returns the eigenvalue of `shifted_rate · (M − σ)⁻¹` with the second largest modulus.
fn find_second_eigenvalue(
    inverse: &mut ShiftedInverse,
    shifted_rate: Wide,
    eigenvectors: Eigenvectors,
) -> Option<c64> {
    let eigenvalues = eigenvectors.find_deflated_eigenvalues(|vector, image| {
        inverse.solve_signed(Side::Left, vector, image);
        for value in image {
            *value *= shifted_rate;
        }
    })?;
    eigenvalues.into_iter().max_by(|first, second| first.norm().total_cmp(&second.norm()))
}
