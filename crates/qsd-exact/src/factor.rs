//! Subtraction-free LU factorization of one irreducible class.
//!
//! An [`EliminationPlan`] depends only on the sparsity pattern of the transitions, and predicts the
//! cost of the factorization. Every entry of the [`Factors`], and of a solution for a non-negative
//! right-hand side, has a small relative error.

mod factors;
mod front;
mod matrix;
mod numeric;
mod plan;
mod scalar;
mod substitution;
mod symbolic;
mod tridiagonal;
mod underflow;
mod vector;

pub(crate) use factors::Factors;
pub(crate) use matrix::{MatrixForm, ShiftedMatrix, Side};
pub(crate) use plan::{BYTES_PER_ENTRY, EliminationPlan};
pub(crate) use underflow::UnderflowPolicy;
