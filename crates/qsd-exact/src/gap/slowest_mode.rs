//! The spectral gap, which the slowest mode determines: `|λ₁| − |λ₂|` in discrete time, and the
//! difference of real parts in continuous time.
//!
//! The eigenvalue nearest to the decay rate is the slowest only if no mode oscillates. Otherwise
//! the slowest is found by a dense eigensolver or by Arnoldi's method on the propagator, whichever
//! is cheaper. If both exceed the time limit, the gap is unknown.

use faer::{Mat, c64};
use qsd_core::{SparseMatrix, Time, Wide};

use super::deflation::{Eigenvectors, MAX_ARNOLDI_STEPS};
use super::separation::Separation;
use super::step_count::{POISSON_DEVIATIONS, StepCountDistribution, count_step_entries};
use crate::cost_model::{
    DENSE_EIGENSOLVER_SECONDS_PER_CUBED_STATE, PROPAGATOR_STEP_SECONDS_PER_ENTRY,
};
use crate::result::Gap;
use crate::reversibility::is_reversible;

/// The largest class that the dense eigensolver accepts.
const MAX_DENSE_STATES: usize = 3000;
/// Dense eigenvalues nearer to the decay rate than this, relative to the largest outflow, are
/// left to the nearest-eigenvalue estimate. It is the square root of the rounding error.
const MIN_DENSE_DISTANCE: f64 = 1e-8;
/// A dense gap below this, relative to the largest outflow, has no correct digit.
const MIN_DENSE_GAP: f64 = 1e-12;
/// The propagator covers this many relaxation times of the slowest mode known so far.
const RELAXATION_TIMES: f64 = 2.0;
/// A gap is accepted once a propagator that is tuned to it lowers it by less than this factor.
const ACCEPTED_GAP_RATIO: f64 = 0.8;

/// An irreducible class whose decay rate is known.
pub(crate) struct Spectrum<'a> {
    pub(crate) transitions: &'a SparseMatrix,
    pub(crate) exits: &'a [f64],
    /// In discrete time, `c` such that the kernel is `c I − M`.
    pub(crate) kernel_offset: Option<f64>,
    pub(crate) decay_rate: Wide,
}

impl Spectrum<'_> {
    /// Converts `min_distance`, a lower bound on the distance to the nearest eigenvalue, to a bound
    /// on the gap. The gap is unknown if a mode may oscillate.
    pub(crate) fn bound_gap(&self, min_distance: Wide) -> Gap {
        if self.excludes_oscillation(min_distance) {
            Gap::LowerBound(min_distance)
        } else {
            Gap::Unknown
        }
    }

    /// Returns the gap, given the `nearest` eigenvalue and the `left` and `right` eigenvectors. It
    /// is unknown if the predicted time of the search exceeds `max_seconds`.
    pub(crate) fn compute_gap(
        &self,
        nearest: Separation,
        left: &[Wide],
        right: &[Wide],
        max_seconds: f64,
    ) -> Gap {
        let state_count = left.len();
        let nearest_gap = self.convert_to_gap(nearest);
        if state_count == 2 || self.excludes_oscillation(nearest_gap) {
            return Gap::Estimate(nearest_gap);
        }
        let eigenvectors = Eigenvectors { left, right };
        let dense_seconds = if state_count <= MAX_DENSE_STATES {
            DENSE_EIGENSOLVER_SECONDS_PER_CUBED_STATE * (state_count as f64).powi(3)
        } else {
            f64::INFINITY
        };
        let mut gap =
            self.find_gap_by_propagator(nearest_gap, eigenvectors, max_seconds.min(dense_seconds));
        if gap.is_none() && dense_seconds <= max_seconds {
            gap = self.find_gap_by_dense_eigensolver(nearest_gap, eigenvectors);
        }
        gap.map_or(Gap::Unknown, Gap::Estimate)
    }

    fn compute_outflow(&self, state: usize) -> f64 {
        self.transitions.sum_row(state) + self.exits[state]
    }

    fn compute_max_outflow(&self) -> f64 {
        (0..self.exits.len()).map(|state| self.compute_outflow(state)).fold(0.0, f64::max)
    }

    /// Returns the gap that an eigenvalue at `separation` from the decay rate would determine.
    fn convert_to_gap(&self, separation: Separation) -> Wide {
        let Some(offset) = self.kernel_offset else {
            return separation.gap;
        };
        let spectral_radius = Wide::from(offset) - self.decay_rate;
        // This is `|λ₁|² − |λ₂|²`, which does not cancel when the separation is small.
        let square_difference =
            spectral_radius * separation.gap * 2.0 - separation.distance * separation.distance;
        let modulus =
            (spectral_radius * spectral_radius - square_difference).max(Wide::ZERO).sqrt();
        (square_difference / (spectral_radius + modulus)).max(Wide::ZERO)
    }

    /// Returns whether every eigenvalue is real, and no negative one has a gap below `gap`.
    fn excludes_oscillation(&self, gap: Wide) -> bool {
        // By Gershgorin's theorem, no eigenvalue of the kernel is below `c − 2 · max outflow`.
        let excludes_negative_mode = self.kernel_offset.is_none_or(|offset| {
            Wide::from(2.0 * self.compute_max_outflow() - offset)
                <= Wide::from(offset) - self.decay_rate - gap
        });
        excludes_negative_mode && is_reversible(self.transitions, 0, |_| true)
    }

    /// Returns the smallest gap of any eigenvalue, or `None` if rounding leaves it no digit.
    fn find_gap_by_dense_eigensolver(
        &self,
        nearest_gap: Wide,
        eigenvectors: Eigenvectors,
    ) -> Option<Wide> {
        let scales = eigenvectors.compute_scales();
        let max_outflow = self.compute_max_outflow();
        let mut matrix = Mat::<f64>::zeros(scales.len(), scales.len());
        for from in 0..scales.len() {
            matrix[(from, from)] =
                (self.compute_outflow(from) - self.decay_rate.to_f64()) / max_outflow;
            for (to, weight) in self.transitions.iter_row(from) {
                matrix[(from, to)] = -(scales[from] / scales[to] * (weight / max_outflow)).to_f64();
            }
        }
        let eigenvalues: Vec<c64> = matrix.eigenvalues().ok()?;
        let distant_eigenvalues =
            eigenvalues.into_iter().filter(|eigenvalue| eigenvalue.norm() > MIN_DENSE_DISTANCE);
        let gaps = distant_eigenvalues.map(|eigenvalue| {
            self.convert_to_gap(Separation {
                gap: Wide::from(eigenvalue.re) * max_outflow,
                distance: Wide::from(eigenvalue.norm()) * max_outflow,
            })
        });
        let distant_gap = gaps.reduce(Wide::min).unwrap_or(nearest_gap);
        let is_resolved =
            distant_gap == nearest_gap || distant_gap > Wide::from(MIN_DENSE_GAP) * max_outflow;
        is_resolved.then(|| distant_gap.min(nearest_gap))
    }

    /// Returns the gap from the second eigenvalue of the propagator over [`RELAXATION_TIMES`], or
    /// `None` if the predicted time exceeds `max_seconds`.
    fn find_gap_by_propagator(
        &self,
        nearest_gap: Wide,
        eigenvectors: Eigenvectors,
        max_seconds: f64,
    ) -> Option<Wide> {
        let offset = self.kernel_offset.unwrap_or_else(|| self.compute_max_outflow());
        let spectral_radius = offset - self.decay_rate.to_f64();
        let step_seconds =
            PROPAGATOR_STEP_SECONDS_PER_ENTRY * count_step_entries(self.transitions) as f64;
        let mut gap = nearest_gap.to_f64();
        let mut remaining_seconds = max_seconds;
        loop {
            let step_count = (RELAXATION_TIMES * spectral_radius / gap).ceil();
            let max_step_count = step_count + POISSON_DEVIATIONS * step_count.sqrt();
            remaining_seconds -= MAX_ARNOLDI_STEPS as f64 * max_step_count * step_seconds;
            let is_feasible = remaining_seconds >= 0.0 && step_count >= 1.0;
            if !is_feasible {
                return None;
            }
            let modulus = self.find_second_modulus(offset, step_count, eigenvectors)?;
            let decay_per_step = -modulus.ln() / step_count;
            let relative_gap = if self.kernel_offset.is_some() {
                -(-decay_per_step).exp_m1()
            } else {
                decay_per_step
            };
            let next_gap = spectral_radius * relative_gap;
            if next_gap >= ACCEPTED_GAP_RATIO * gap {
                return Some(Wide::from(next_gap).min(nearest_gap));
            }
            gap = next_gap;
        }
    }

    /// Returns the second largest modulus of an eigenvalue of the propagator over `step_count`
    /// steps of the kernel `offset · I − M`, normalized so that the largest is 1. In continuous
    /// time the number of steps is Poisson.
    fn find_second_modulus(
        &self,
        offset: f64,
        step_count: f64,
        eigenvectors: Eigenvectors,
    ) -> Option<f64> {
        let scales = eigenvectors.compute_scales();
        let spectral_radius = offset - self.decay_rate.to_f64();
        let mut columns = self.transitions.to_transposed();
        columns.update_values(|to, from, weight| {
            (scales[from] / scales[to] * (weight / spectral_radius)).to_f64()
        });
        let diagonal = (0..scales.len())
            .map(|state| (offset - self.compute_outflow(state)).max(0.0) / spectral_radius)
            .collect();
        let time_kind =
            if self.kernel_offset.is_some() { Time::Discrete } else { Time::Continuous };
        let step_counts = StepCountDistribution::new(time_kind, step_count);
        let propagator = Propagator { columns, diagonal, step_counts };
        let eigenvalues = eigenvectors.find_deflated_eigenvalues(|vector, image| {
            let scaled_vector =
                vector.iter().zip(&scales).map(|(&value, &scale)| (value / scale).to_f64());
            let scaled_image = propagator.propagate_vector(scaled_vector.collect());
            for ((value, entry), &scale) in image.iter_mut().zip(scaled_image).zip(&scales) {
                *value = scale * entry;
            }
        })?;
        eigenvalues.into_iter().map(c64::norm).reduce(f64::max)
    }
}

/// A weighted sum of powers of a kernel.
struct Propagator {
    /// The transposed off-diagonal part of the kernel.
    columns: SparseMatrix,
    diagonal: Vec<f64>,
    step_counts: StepCountDistribution,
}

impl Propagator {
    /// Returns the product of the row vector `values` and the propagator.
    fn propagate_vector(&self, mut values: Vec<f64>) -> Vec<f64> {
        let Propagator { columns, diagonal, step_counts } = self;
        let mut next_values = values.clone();
        let mut sums = vec![0.0; values.len()];
        for count in 0..step_counts.get_max_count() + 1 {
            let index = count.checked_sub(step_counts.min_count);
            let weight = index.map_or(0.0, |index| step_counts.probabilities[index]);
            for (state, next_value) in next_values.iter_mut().enumerate() {
                sums[state] += weight * values[state];
                let inflow: f64 =
                    columns.iter_row(state).map(|(source, entry)| values[source] * entry).sum();
                *next_value = inflow + diagonal[state] * values[state];
            }
            std::mem::swap(&mut values, &mut next_values);
        }
        sums
    }
}
