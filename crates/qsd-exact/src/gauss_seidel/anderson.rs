//! Anderson acceleration (1965) of a fixed-point iteration `x ← g(x)` on positive vectors.
//!
//! The residual is relative, `2 (g − x) / (g + x)`, which is `ln(g / x)` to second order and can be
//! inverted without an exponential. Every entry therefore has equal weight, and none can become
//! negative. The history only determines the next step, so single precision suffices for it.

use std::ops::Range;

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};

use crate::parallel::{map_items, run_vectorized};

/// The number of steps in the history.
const HISTORY_LENGTH: usize = 10;
/// The iterate is extrapolated only below this residual, where the iteration is nearly linear.
const MAX_LINEAR_RESIDUAL: f64 = 0.2;
/// The residuals at which the amplification is measured. Smaller ones are dominated by rounding
/// errors, and larger ones by nonlinearity.
const AMPLIFICATION_RESIDUALS: Range<f64> = 1e-13..1e-2;
/// The regularization that is added to the unit diagonal of the normal equations.
const REGULARIZATION: f64 = 1e-11;
/// The largest magnitude of a correction. It must be below 2 for the iterate to stay positive.
const MAX_CORRECTION: f32 = 1.5;
/// The number of states in one task, whose history stays in cache between the passes over it.
const STATES_PER_TASK: usize = 4096;
/// The number of partial sums of a dot product, which the compiler keeps in vector registers.
const LANE_COUNT: usize = 16;

/// The state of Anderson acceleration.
pub(super) struct AndersonAccelerator {
    histories: Vec<ChunkHistory>,
    /// The dot products of the residual differences with each other.
    gram_matrix: Mat<f64>,
    /// The number of steps since the history was last cleared.
    step_count: usize,
    amplification: f64,
}

impl AndersonAccelerator {
    pub(super) fn new(state_count: usize) -> AndersonAccelerator {
        let create_history =
            |start: usize| ChunkHistory::new(STATES_PER_TASK.min(state_count - start));
        AndersonAccelerator {
            histories: (0..state_count).step_by(STATES_PER_TASK).map(create_history).collect(),
            gram_matrix: Mat::zeros(HISTORY_LENGTH, HISTORY_LENGTH),
            step_count: 0,
            amplification: 1.0,
        }
    }

    pub(super) fn clear_history(&mut self) {
        self.step_count = 0;
    }

    /// Returns the largest ratio so far of the norm of a step to that of its effect on the
    /// residual, which estimates the ratio of the remaining error to the residual.
    pub(super) fn get_amplification(&self) -> f64 {
        self.amplification
    }

    /// Replaces `iterate` by the next one, given its `image`. Returns the largest magnitude of the
    /// residual, which is NaN if any entry is.
    pub(super) fn update_iterate(&mut self, iterate: &mut [f64], image: &[f64]) -> f64 {
        let stored_count = self.step_count.min(HISTORY_LENGTH);
        let newest_index = self.step_count.saturating_sub(1) % HISTORY_LENGTH;
        let chunks = iterate.chunks_mut(STATES_PER_TASK).zip(image.chunks(STATES_PER_TASK));
        let mut tasks: Vec<_> = self.histories.iter_mut().zip(chunks).collect();
        let chunk_sums = map_items(&mut tasks, |(history, (iterate, image))| {
            run_vectorized(
                #[inline(always)]
                || history.record_step(iterate, image, stored_count, newest_index),
            )
        });
        let sums = StepSums::from_chunks(&chunk_sums);

        for (index, &product) in sums.difference_products[..stored_count].iter().enumerate() {
            self.gram_matrix[(newest_index, index)] = product;
            self.gram_matrix[(index, newest_index)] = product;
        }
        let squared_difference_norm = self.gram_matrix[(newest_index, newest_index)];
        if stored_count > 0
            && AMPLIFICATION_RESIDUALS.contains(&sums.max_residual)
            && squared_difference_norm > 0.0
        {
            let ratio = (sums.squared_step_norm / squared_difference_norm).sqrt();
            self.amplification = self.amplification.max(ratio);
        }

        let coefficients = if sums.max_residual < MAX_LINEAR_RESIDUAL {
            solve_normal_equations(&self.gram_matrix, &sums.residual_products[..stored_count])
        } else {
            None
        };
        self.step_count = if coefficients.is_some() { self.step_count + 1 } else { 0 };
        let coefficients = coefficients.unwrap_or_default();
        map_items(&mut tasks, |(history, (iterate, image))| {
            run_vectorized(
                #[inline(always)]
                || history.extrapolate_iterate(iterate, image, &coefficients),
            );
        });
        sums.max_residual
    }
}

/// Returns the coefficients of the residual differences that best approximate the residual, given
/// their dot products `residual_products` with it. Returns `None` if the system is singular.
fn solve_normal_equations(gram_matrix: &Mat<f64>, residual_products: &[f64]) -> Option<Vec<f32>> {
    let size = residual_products.len();
    let norms = Col::from_fn(size, |row| gram_matrix[(row, row)].sqrt().max(f64::MIN_POSITIVE));
    let scaled_matrix = Mat::from_fn(size, size, |row, column| {
        let regularization = if row == column { REGULARIZATION } else { 0.0 };
        gram_matrix[(row, column)] / norms[row] / norms[column] + regularization
    });
    let rhs = Col::from_fn(size, |row| residual_products[row] / norms[row]);
    let solution = scaled_matrix.llt(faer::Side::Lower).ok()?.solve(&rhs);
    let coefficients: Vec<f32> =
        solution.iter().zip(norms.iter()).map(|(value, norm)| (value / norm) as f32).collect();
    coefficients.iter().all(|coefficient| coefficient.is_finite()).then_some(coefficients)
}

/// The reductions over a set of states that one step needs.
#[derive(Default)]
struct StepSums {
    max_residual: f64,
    squared_step_norm: f64,
    /// The dot product of each stored residual difference with the newest one.
    difference_products: [f64; HISTORY_LENGTH],
    /// The dot product of each stored residual difference with the residual.
    residual_products: [f64; HISTORY_LENGTH],
}

impl StepSums {
    fn from_chunks(chunks: &[StepSums]) -> StepSums {
        let max_residuals = chunks.iter().map(|chunk| chunk.max_residual);
        StepSums {
            max_residual: max_residuals.max_by(f64::total_cmp).unwrap_or(0.0),
            squared_step_norm: chunks.iter().map(|chunk| chunk.squared_step_norm).sum(),
            difference_products: std::array::from_fn(|index| {
                chunks.iter().map(|chunk| chunk.difference_products[index]).sum()
            }),
            residual_products: std::array::from_fn(|index| {
                chunks.iter().map(|chunk| chunk.residual_products[index]).sum()
            }),
        }
    }
}

/// The history of one chunk of states.
struct ChunkHistory {
    /// The latest residual.
    residual: Vec<f64>,
    /// The relative correction that the latest extrapolation applied to the image.
    correction: Vec<f32>,
    /// For each stored step, the change of the residual.
    residual_differences: Vec<Vec<f32>>,
    /// For each stored step, the relative change of the image.
    image_differences: Vec<Vec<f32>>,
}

impl ChunkHistory {
    fn new(state_count: usize) -> ChunkHistory {
        ChunkHistory {
            residual: vec![0.0; state_count],
            correction: vec![0.0; state_count],
            residual_differences: Vec::new(),
            image_differences: Vec::new(),
        }
    }

    /// Stores the latest step at `newest_index`, and returns its reductions with the first
    /// `stored_count` steps.
    #[inline(always)]
    fn record_step(
        &mut self,
        iterate: &[f64],
        image: &[f64],
        stored_count: usize,
        newest_index: usize,
    ) -> StepSums {
        let length = iterate.len();
        if self.residual_differences.len() <= newest_index {
            self.residual_differences.push(vec![0.0; length]);
            self.image_differences.push(vec![0.0; length]);
        }
        let mut step = vec![0.0f32; length];
        let mut rounded_residual = vec![0.0f32; length];
        // Slices of one length let the compiler remove the loop's bounds checks.
        let residual_difference = &mut self.residual_differences[newest_index][..length];
        let image_difference = &mut self.image_differences[newest_index][..length];
        let stored_residual = &mut self.residual[..length];
        let correction = &self.correction[..length];
        let image = &image[..length];
        let mut max_residual_bits = 0;
        for state in 0..length {
            let residual = 2.0 * (image[state] - iterate[state]) / (image[state] + iterate[state]);
            step[state] = stored_residual[state] as f32 + correction[state];
            residual_difference[state] = (residual - stored_residual[state]) as f32;
            image_difference[state] = residual as f32 + correction[state];
            stored_residual[state] = residual;
            rounded_residual[state] = residual as f32;
            // Magnitudes have the same order as their bit patterns, whose maximum vectorizes.
            max_residual_bits = max_residual_bits.max(rounded_residual[state].abs().to_bits());
        }
        let mut sums = StepSums {
            max_residual: f64::from(f32::from_bits(max_residual_bits)),
            squared_step_norm: compute_dot_product(&step, &step),
            ..StepSums::default()
        };
        for (index, difference) in self.residual_differences[..stored_count].iter().enumerate() {
            sums.difference_products[index] =
                compute_dot_product(difference, &self.residual_differences[newest_index]);
            sums.residual_products[index] = compute_dot_product(difference, &rounded_residual);
        }
        sums
    }

    /// Sets `iterate` to `image`, corrected by the image differences times `coefficients`.
    #[inline(always)]
    fn extrapolate_iterate(&mut self, iterate: &mut [f64], image: &[f64], coefficients: &[f32]) {
        self.correction.fill(0.0);
        for (differences, &coefficient) in self.image_differences.iter().zip(coefficients) {
            for (correction, difference) in self.correction.iter_mut().zip(differences) {
                *correction -= coefficient * difference;
            }
        }
        for ((value, image), correction) in iterate.iter_mut().zip(image).zip(&mut self.correction)
        {
            *correction = correction.clamp(-MAX_CORRECTION, MAX_CORRECTION);
            *value = image * (2.0 + f64::from(*correction)) / (2.0 - f64::from(*correction));
        }
    }
}

/// Returns the dot product of `left` and `right`, accumulated in double precision.
#[inline(always)]
fn compute_dot_product(left: &[f32], right: &[f32]) -> f64 {
    let (left_chunks, left_remainder) = left.as_chunks::<LANE_COUNT>();
    let (right_chunks, right_remainder) = right.as_chunks::<LANE_COUNT>();
    let multiply_entries = |left: f32, right: f32| f64::from(left) * f64::from(right);
    let chunks = left_chunks.iter().zip(right_chunks);
    let lanes = chunks.fold([0.0; LANE_COUNT], |lanes, (left, right)| {
        std::array::from_fn(|lane| lanes[lane] + multiply_entries(left[lane], right[lane]))
    });
    let remainder = left_remainder.iter().zip(right_remainder);
    lanes.iter().sum::<f64>()
        + remainder.map(|(&left, &right)| multiply_entries(left, right)).sum::<f64>()
}
