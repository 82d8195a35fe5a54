//! The kinds of model that qsd defines. Each file implements [`ModelKind`](crate::ModelKind) for
//! one.

pub(crate) mod chain;
pub(crate) mod contact;
pub(crate) mod population;
mod process;
