//! The distribution of a chain at a later time, by the cheapest of three methods.
//!
//! [`stepping`] and [`squaring`] are the *exact* methods: they never subtract, so tiny
//! probabilities keep their relative accuracy. The cost of stepping is proportional to the time,
//! and that of squaring to the cube of the number of states. A [`laguerre`] series in the resolvent
//! has neither cost, but its error is small only relative to the whole surviving mass, so the exact
//! methods are preferred up to a time allowance. The series is used only where [`oscillation`]
//! shows that it drops no mode; otherwise a periodic chain is advanced in [`stride`]s.

mod budget;
mod evolver;
mod laguerre;
mod operators;
mod oscillation;
mod plain_stepping;
mod squaring;
mod stepping;
mod stride;

pub(super) use budget::TimeBudget;
pub use evolver::TransientDistribution;
pub(super) use evolver::{Accuracy, EvolutionError, Evolver, SurvivalCurve};
pub(super) use stepping::{KernelStepper, estimate_step_seconds};
pub(super) use stride::Stride;
