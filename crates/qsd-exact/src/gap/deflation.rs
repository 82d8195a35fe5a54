//! Arnoldi's method on a function of `M`, with the QSD deflated.
//!
//! Vectors are scaled by `√(α / v)`, where `α` is the QSD and `v` the right eigenvector. That makes
//! a reversible chain symmetric, so its eigenvalues are perfectly conditioned.

use faer::{Col, c64};
use qsd_core::{Wide, stream};
use rand::RngExt;

use crate::arnoldi::Arnoldi;

/// The number of Arnoldi steps, which locates the edge of a dense eigenvalue cluster to about 1%.
pub(crate) const MAX_ARNOLDI_STEPS: usize = 16;

/// The relative error that the deflation allows in the two eigenvectors.
pub(crate) const EIGENVECTOR_TOLERANCE: f64 = 1e-10;

/// The left and right eigenvectors of the decay rate.
#[derive(Clone, Copy)]
pub(super) struct Eigenvectors<'a> {
    pub(super) left: &'a [Wide],
    pub(super) right: &'a [Wide],
}

impl Eigenvectors<'_> {
    /// Returns the factors `√(α / v)` that make a reversible chain symmetric.
    pub(super) fn compute_scales(self) -> Vec<Wide> {
        self.left.iter().zip(self.right).map(|(&left, &right)| (left / right).sqrt()).collect()
    }

    /// Returns the Ritz values of a function of `M`, except the QSD's; `None` if the eigensolver
    /// fails. `apply_operator` multiplies its first argument, a row vector, by that function and
    /// writes the product to its second argument.
    pub(super) fn find_deflated_eigenvalues(
        self,
        mut apply_operator: impl FnMut(&[Wide], &mut [Wide]),
    ) -> Option<Vec<c64>> {
        let Eigenvectors { left, right } = self;
        let state_count = left.len();
        let scales = self.compute_scales();
        let inner_product: Wide = left.iter().zip(right).map(|(&left, &right)| left * right).sum();
        let scaled_qsd = Col::from_fn(state_count, |state| {
            (left[state] * right[state] / inner_product).sqrt().to_f64()
        });
        let mut arnoldi = Arnoldi::new(scaled_qsd.as_ref(), state_count.min(MAX_ARNOLDI_STEPS + 1));
        // The image of the QSD is known, so a random vector replaces it and starts the search.
        let mut random = stream(0, 0);
        arnoldi.push_image(Col::from_fn(state_count, |_| random.random_range(-1.0..1.0)));
        let mut vector = vec![Wide::ZERO; state_count];
        let mut image = vec![Wide::ZERO; state_count];
        while let Some(basis_vector) = arnoldi.get_next_vector() {
            for ((value, &scale), &entry) in vector.iter_mut().zip(&scales).zip(basis_vector) {
                *value = scale * entry;
            }
            apply_operator(&vector, &mut image);
            let scaled_image =
                Col::from_fn(state_count, |state| (image[state] / scales[state]).to_f64());
            arnoldi.push_image(scaled_image);
        }
        arnoldi.get_projection().get(1.., 1..).eigenvalues().ok()
    }
}
