//! Tests of the exact solver and the chain analysis against independent reference values.

mod absorption;
mod chains;
mod comparison;
mod evolution;
mod lattices;
mod oracle;
mod oscillation;
mod properties;
mod quantiles;
mod sensitivity;
mod spectral_gap;
mod structure;
mod tolerance;
