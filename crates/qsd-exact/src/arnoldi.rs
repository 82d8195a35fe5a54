//! Arnoldi's method (1951): an orthonormal basis of a Krylov space, and the projection of an
//! operator onto it.
//!
//! The caller applies the operator. Step `k` costs about `4k` passes over a vector.

use faer::{Col, ColRef, Mat, MatRef};

/// Gram–Schmidt runs twice, because the first pass may cancel almost every digit.
const ORTHOGONALIZATION_PASSES: usize = 2;
/// An image whose norm orthogonalization reduces to this fraction lies in the span of the basis.
const BREAKDOWN_TOLERANCE: f64 = 1e-13;

/// The state of an Arnoldi iteration.
#[derive(Debug)]
pub(crate) struct Arnoldi {
    basis: Mat<f64>,
    hessenberg: Mat<f64>,
    step_count: usize,
}

impl Arnoldi {
    /// Starts a space of at most `max_dimension` dimensions from the unit vector `first_vector`.
    pub(crate) fn new(first_vector: ColRef<f64>, max_dimension: usize) -> Arnoldi {
        let mut basis = Mat::with_capacity(first_vector.nrows(), max_dimension);
        basis.resize_with(first_vector.nrows(), 1, |row, _| first_vector[row]);
        Arnoldi { basis, hessenberg: Mat::zeros(max_dimension, max_dimension), step_count: 0 }
    }

    /// Returns the vector to which the operator must be applied next, or `None` if the space is
    /// invariant or has its maximum dimension.
    pub(crate) fn get_next_vector(&self) -> Option<&[f64]> {
        (self.step_count < self.basis.ncols()).then(|| self.basis.col_as_slice(self.step_count))
    }

    /// Extends the basis with `image`, the operator applied to [`Self::get_next_vector`].
    pub(crate) fn push_image(&mut self, mut image: Col<f64>) {
        let initial_norm = image.norm_l2();
        let dimension = self.step_count + 1;
        for _ in 0..ORTHOGONALIZATION_PASSES {
            let coefficients = self.basis.transpose() * &image;
            image -= &self.basis * &coefficients;
            for row in 0..dimension {
                self.hessenberg[(row, self.step_count)] += coefficients[row];
            }
        }
        let norm = image.norm_l2();
        if dimension < self.hessenberg.nrows() && norm > BREAKDOWN_TOLERANCE * initial_norm {
            self.hessenberg[(dimension, self.step_count)] = norm;
            self.basis.resize_with(image.nrows(), dimension + 1, |row, _| image[row] / norm);
        }
        self.step_count = dimension;
    }

    /// Returns the projection of the operator onto the vectors whose images have been pushed.
    pub(crate) fn get_projection(&self) -> MatRef<'_, f64> {
        self.hessenberg.submatrix(0, 0, self.step_count, self.step_count)
    }

    /// Returns whether the operator maps the space into itself, so that the projection is exact.
    pub(crate) fn is_invariant(&self) -> bool {
        self.get_next_vector().is_none() && self.step_count < self.hessenberg.nrows()
    }
}
