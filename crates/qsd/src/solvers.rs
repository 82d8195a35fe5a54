//! Each method, from a chain or a process to an [`Answer`](crate::Answer).
//!
//! The algorithms are in the numerical crates. These modules pass them the options and the context,
//! and turn what they return into labelled results and diagnostics.

pub(crate) mod exact;
pub(crate) mod network;
pub(crate) mod particles;
pub(crate) mod samplers;
pub(crate) mod verification;
