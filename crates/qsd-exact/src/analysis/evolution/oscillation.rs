//! The error check for oscillating modes, which methods based on the resolvent cannot detect.
//!
//! A Laguerre series or a modal expansion resolves modes up to some frequency and drops the faster
//! ones, whether or not they have decayed; its own error estimate drops them too. This scan finds
//! a time scale `γ` such that every mode of the start above the frequency `1/γ` is negligible by a
//! given time. A method that resolves the frequencies below `1/γ` is then correct.
//!
//! The start is advanced by maps that never damp an oscillating mode faster than the chain does:
//! first steps of the kernel, then, with `R = (I + γM)⁻¹` for growing `γ`, Cayley steps `2R − I`,
//! or in discrete time their counterpart on the unit disc. A scale is *cleared* once the high-pass
//! filter `(I − R)^m` leaves nothing. Each scale costs one factorization and about `2m` solves.

mod cayley_steps;
mod filter;
mod kernel_steps;
mod scan;
mod state;

pub(super) use scan::OscillationScan;
