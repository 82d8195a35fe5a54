//! Inverse iteration, `x ← x (M − σ)⁻¹`, on one irreducible class.
//!
//! With `y = x (M − σ)⁻¹`, the smallest and largest `xᵢ / yᵢ` bracket `θ − σ` (Collatz and
//! Wielandt), and each solve multiplies the error by `(θ − σ) / (θ₂ − σ)`. A metastable class
//! therefore needs one factorization and three solves. Otherwise the shift `σ` is raised to the
//! lower bound whenever a new factorization costs less than the solves that it saves (Noda 1971).
//!
//! The iteration starts from a single state. A part of the chain that is slow to reach then keeps
//! the bracket wide, whereas a uniform initial vector would appear to have converged.

mod bracket;
mod controller;
mod iteration;
mod operator;

pub(crate) use operator::{CachedFactors, ShiftedInverse};
