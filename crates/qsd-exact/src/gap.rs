//! The spectral gap of an irreducible class, and the separation of its decay rate from the rest of
//! the spectrum.

mod deflation;
mod separation;
mod slowest_mode;
mod step_count;

pub(crate) use deflation::{EIGENVECTOR_TOLERANCE, MAX_ARNOLDI_STEPS};
pub(crate) use separation::compute_separation;
pub(crate) use slowest_mode::Spectrum;
pub(crate) use step_count::{StepCountDistribution, count_step_entries};
