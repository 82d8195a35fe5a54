//! Simple dense reference implementations, which share no code with the solver.

use qsd_core::{Chain, Wide};

type Matrix = Vec<Vec<Wide>>;

/// A bound on the rounding error of [`solve_dense`]. Against 80-digit arithmetic, the error is
/// 2.8e-14 for seed 55 of the tolerance test.
pub const ORACLE_ERROR: f64 = 1e-13;
/// The eigenvectors are read from the inverse raised to the power `2^SQUARING_COUNT`.
const SQUARING_COUNT: usize = 50;
/// Entries with a smaller binary exponent are set to zero, so that squaring cannot overflow it.
const MIN_EXPONENT: i64 = -100_000;

/// The dominant eigenvalue and eigenvectors of a chain.
pub struct DenseSolution {
    /// The QSD from the uniform initial distribution.
    pub qsd: Vec<Wide>,
    pub decay_rate: Wide,
    /// The right eigenvector, with a maximum of 1.
    pub right_vector: Vec<Wide>,
}

/// Returns `M⁻¹`, by Gauss–Jordan elimination in which each pivot is the sum of its row.
pub fn invert_generator(chain: &Chain) -> Matrix {
    let size = chain.states();
    // Each row holds the transition weights, the exit, and then a row of the inverse.
    let mut rows = vec![vec![Wide::ZERO; 2 * size + 1]; size];
    for (state, row) in rows.iter_mut().enumerate() {
        for (to, weight) in chain.get_transitions().iter_row(state) {
            row[to] = weight.into();
        }
        row[size] = chain.get_exits()[state].into();
        row[size + 1 + state] = Wide::ONE;
    }
    for pivot_index in 0..size {
        let pivot: Wide = rows[pivot_index][pivot_index + 1..=size].iter().copied().sum();
        for entry in &mut rows[pivot_index] {
            *entry /= pivot;
        }
        let pivot_row = rows[pivot_index].clone();
        for (_, row) in rows.iter_mut().enumerate().filter(|&(index, _)| index != pivot_index) {
            let multiplier = row[pivot_index];
            for (entry, &pivot_entry) in row.iter_mut().zip(&pivot_row).skip(pivot_index + 1) {
                *entry += multiplier * pivot_entry;
            }
        }
    }
    rows.into_iter().map(|row| row[size + 1..].to_vec()).collect()
}

/// Solves `chain` by repeated squaring of `M⁻¹`.
pub fn solve_dense(chain: &Chain) -> DenseSolution {
    let inverse = invert_generator(chain);
    let mut power = inverse.clone();
    for _ in 0..SQUARING_COUNT {
        normalize_matrix(&mut power);
        power = square_matrix(&power);
    }
    let column_sums: Vec<Wide> =
        (0..power.len()).map(|column| power.iter().map(|row| row[column]).sum()).collect();
    let row_sums: Vec<Wide> = power.iter().map(|row| row.iter().copied().sum()).collect();
    let image: Vec<Wide> = inverse.iter().map(|row| compute_dot_product(row, &row_sums)).collect();
    let total: Wide = column_sums.iter().copied().sum();
    let max_row_sum = row_sums.iter().copied().fold(Wide::ZERO, Wide::max);
    DenseSolution {
        qsd: column_sums.iter().map(|&sum| sum / total).collect(),
        decay_rate: compute_dot_product(&column_sums, &row_sums)
            / compute_dot_product(&column_sums, &image),
        right_vector: row_sums.iter().map(|&sum| sum / max_row_sum).collect(),
    }
}

/// Advances `distribution` by one step of `chain`. A continuous-time chain is uniformized at rate
/// 1.
pub fn step_distribution(chain: &Chain, distribution: &[f64]) -> Vec<f64> {
    // Subnormal numbers would slow the tests down.
    const MIN_MASS: f64 = 1e-200;
    let mut next: Vec<f64> = (0..chain.states())
        .map(|state| distribution[state] * (1.0 - chain.get_outflow(state)).max(0.0))
        .collect();
    for (from, to, probability) in chain.get_transitions().iter_entries() {
        next[to] += distribution[from] * probability;
    }
    next.iter().map(|&mass| if mass < MIN_MASS { 0.0 } else { mass }).collect()
}

/// Converts each entry of `values` to `f64`.
pub fn to_f64_vector(values: &[Wide]) -> Vec<f64> {
    values.iter().map(|value| value.to_f64()).collect()
}

fn compute_dot_product(first: &[Wide], second: &[Wide]) -> Wide {
    first.iter().zip(second).map(|(&first, &second)| first * second).sum()
}

/// Divides `matrix` by its largest entry.
fn normalize_matrix(matrix: &mut Matrix) {
    let max_entry = matrix.iter().flatten().copied().fold(Wide::ZERO, Wide::max);
    for entry in matrix.iter_mut().flatten() {
        let scaled = *entry / max_entry;
        *entry = if scaled.get_binary_exponent() < MIN_EXPONENT { Wide::ZERO } else { scaled };
    }
}

fn square_matrix(matrix: &Matrix) -> Matrix {
    let multiply_row = |row: &Vec<Wide>| {
        let compute_entry = |column: usize| {
            row.iter().zip(matrix).map(|(&entry, other_row)| entry * other_row[column]).sum()
        };
        (0..matrix.len()).map(compute_entry).collect()
    };
    matrix.iter().map(multiply_row).collect()
}
