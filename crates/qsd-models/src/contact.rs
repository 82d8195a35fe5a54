//! The contact process: an SIS epidemic on a graph (Harris 1974).

mod arrivals;
mod components;
mod enumeration;
mod graph;
mod model;
mod simulation;

pub use components::{BoundingChains, ComponentSelection, ComponentSimulation};
pub use enumeration::MAX_ENUMERATED_SITES;
pub use graph::MAX_SITES;
pub use model::{Contact, ContactRates};
pub use simulation::ContactState;
