//! Survival as a sum of a few decaying modes, by Arnoldi's method on `M⁻¹`.
//!
//! The method reuses the factors of the mean, and finds the slowest modes first. It suits times by
//! which the chain has begun to mix, where it takes five to thirty solves. It fails if the
//! absorption time is concentrated or the chain is periodic. Its error is estimated from the
//! changes in the last two steps.

use faer::linalg::solvers::Solve;
use faer::{Col, MatRef, c64};
use qsd_core::{Time, Wide};

use super::time::compute_relative_step;
use crate::arnoldi::Arnoldi;
use crate::error::Error;
use crate::resolvent::Resolvent;

const MAX_ARNOLDI_STEPS: usize = 40;
/// Below this modulus of `x`, `−ln(1 − x) / x` is evaluated by its Taylor series, whose truncation
/// error after four terms is below rounding.
const MAX_TAYLOR_ARGUMENT: f64 = 1e-4;
/// Smaller vector entries are set to zero, because subnormal products are slow.
const MIN_ENTRY: f64 = 1e-100;

/// The vectors that define the absorption time from one initial distribution.
#[derive(Clone, Copy)]
pub(super) struct LifetimeVectors<'s> {
    /// The initial distribution.
    pub(super) start: &'s [Wide],
    /// `start · M⁻¹`, the expected time in each state.
    pub(super) visits: &'s [Wide],
    /// From each state, the probability of absorption at a later time.
    pub(super) absorption_probabilities: &'s [Wide],
}

/// The term `weight · e^(−rate · t)`, where `t` is in units of the time scale.
struct Mode {
    weight: c64,
    rate: c64,
}

/// The modal expansion of the probability of absorption after a time.
pub(super) struct ModalExpansion<'s> {
    arnoldi: Arnoldi,
    absorption_probabilities: &'s [Wide],
    /// The unit of time, which is about the lifetime of the slowest mode.
    time_scale: Wide,
    time_kind: Time,
    start_norm: f64,
    /// For each basis vector, its mass that is absorbed later, times `start_norm`.
    basis_masses: Vec<f64>,
    /// The modes after each Arnoldi step.
    fits: Vec<Vec<Mode>>,
}

impl<'s> ModalExpansion<'s> {
    /// Makes the first Arnoldi step from `vectors`. The basis will take at most `max_bytes`.
    pub(super) fn new(
        vectors: LifetimeVectors<'s>,
        time_scale: Wide,
        time_kind: Time,
        max_bytes: u64,
    ) -> ModalExpansion<'s> {
        let LifetimeVectors { start, visits, absorption_probabilities } = vectors;
        let first_vector = to_pending_column(start, absorption_probabilities, Wide::ONE);
        let start_norm = first_vector.norm_l2();
        let max_dimension =
            (max_bytes as usize / size_of::<f64>() / start.len()).clamp(1, MAX_ARNOLDI_STEPS);
        let mut expansion = ModalExpansion {
            arnoldi: Arnoldi::new((first_vector / start_norm).as_ref(), max_dimension),
            absorption_probabilities,
            time_scale,
            time_kind,
            start_norm,
            basis_masses: Vec::new(),
            fits: Vec::new(),
        };
        let image = to_pending_column(visits, absorption_probabilities, time_scale * start_norm);
        expansion.push_image(image);
        expansion
    }

    pub(super) fn get_step_count(&self) -> usize {
        self.fits.len()
    }

    /// Makes one more Arnoldi step with `resolvent`, whose killing rate must be zero. Returns
    /// `false` if the basis cannot grow.
    pub(super) fn extend_basis(&mut self, resolvent: &mut Resolvent) -> Result<bool, Error> {
        let Some(basis_vector) = self.arnoldi.get_next_vector() else {
            return Ok(false);
        };
        let image = resolvent.solve_left(basis_vector.iter().copied().map(Wide::from).collect())?;
        self.push_image(to_pending_column(&image, self.absorption_probabilities, self.time_scale));
        Ok(true)
    }

    /// Returns the probability of absorption after `time`.
    pub(super) fn compute_tail_probability(&self, time: Wide) -> f64 {
        self.evaluate_fit(self.get_step_count() - 1, time)
    }

    /// Returns the error of [`Self::compute_tail_probability`] at `time`, if each solve has the
    /// relative error `solve_error`.
    pub(super) fn estimate_error(&self, time: Wide, solve_error: f64) -> f64 {
        let last_index = self.get_step_count() - 1;
        let tail_probability = self.compute_tail_probability(time);
        let compute_change = |lag: usize| {
            if self.arnoldi.is_invariant() {
                return 0.0;
            }
            last_index.checked_sub(lag).map_or(f64::INFINITY, |fit_index| {
                (self.evaluate_fit(fit_index, time) - tail_probability).abs()
            })
        };
        let term_magnitude: f64 = self.iter_terms(last_index, time).map(c64::norm).sum();
        let rounding_error = solve_error * (term_magnitude + (self.time_scale / time).to_f64());
        compute_change(1) + compute_change(2) + rounding_error
    }

    fn push_image(&mut self, image: Col<f64>) {
        let basis_vector = self.arnoldi.get_next_vector().unwrap_or_default();
        let mass: f64 = basis_vector
            .iter()
            .zip(self.absorption_probabilities)
            .map(|(entry, probability)| entry * probability.to_f64())
            .sum();
        self.basis_masses.push(self.start_norm * mass);
        self.arnoldi.push_image(image);
        // A failed fit evaluates to NaN, which fails every test of its error.
        let create_failed_fit = || vec![Mode { weight: c64::from(f64::NAN), rate: c64::from(1.0) }];
        let modes = self.fit_modes(self.arnoldi.get_projection()).unwrap_or_else(create_failed_fit);
        self.fits.push(modes);
    }

    /// Returns the decaying modes of `projection`, or `None` if it has no eigendecomposition.
    fn fit_modes(&self, projection: MatRef<f64>) -> Option<Vec<Mode>> {
        if !projection.is_all_finite() {
            return None;
        }
        let decomposition = projection.eigen().ok()?;
        let eigenvectors = decomposition.U();
        let first_unit_vector =
            Col::from_fn(projection.nrows(), |row| c64::from(f64::from(row == 0)));
        let start_coordinates = eigenvectors.partial_piv_lu().solve(first_unit_vector);
        let relative_step = compute_relative_step(self.time_kind, self.time_scale);
        let create_mode = |(index, lifetime): (usize, &c64)| {
            let entries = eigenvectors.col(index).iter().zip(&self.basis_masses);
            let mass: c64 = entries.map(|(entry, mass)| entry * mass).sum();
            let rate = compute_rate_correction(lifetime.inv() * relative_step) / lifetime;
            Mode { weight: start_coordinates[index] * mass, rate }
        };
        let modes = decomposition.S().column_vector().iter().enumerate().map(create_mode);
        // A growing mode is an artifact of fast modes that are not yet resolved.
        Some(modes.filter(|mode| mode.rate.re > 0.0).collect())
    }

    fn evaluate_fit(&self, fit_index: usize, time: Wide) -> f64 {
        self.iter_terms(fit_index, time).map(|term| term.re).sum()
    }

    fn iter_terms(&self, fit_index: usize, time: Wide) -> impl Iterator<Item = c64> {
        let scaled_time = (time / self.time_scale).to_f64();
        self.fits[fit_index].iter().map(move |mode| mode.weight * (-mode.rate * scaled_time).exp())
    }
}

/// Returns `−ln(1 − step_decay) / step_decay`, which converts a decay per step to an exponential
/// rate.
fn compute_rate_correction(step_decay: c64) -> c64 {
    if step_decay.norm() < MAX_TAYLOR_ARGUMENT {
        1.0 + step_decay * (0.5 + step_decay * (1.0 / 3.0 + step_decay / 4.0))
    } else {
        -(1.0 - step_decay).ln() / step_decay
    }
}

/// Returns `values / divisor`, with zeros where `absorption_probabilities` is zero.
fn to_pending_column(
    values: &[Wide],
    absorption_probabilities: &[Wide],
    divisor: Wide,
) -> Col<f64> {
    Col::from_fn(values.len(), |state| {
        if absorption_probabilities[state].is_zero() {
            return 0.0;
        }
        let entry = (values[state] / divisor).to_f64();
        if (-MIN_ENTRY..MIN_ENTRY).contains(&entry) { 0.0 } else { entry }
    })
}
