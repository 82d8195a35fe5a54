//! End-to-end tests of the `qsd` binary.

mod analyses;
mod conversions;
mod decisions;
mod experiments;
mod inputs;
mod methods;
mod models;
mod outputs;
mod overwriting;
mod particles;
mod precision;
mod reference_cases;
mod regressions;
#[cfg(target_os = "linux")]
mod resource_limits;
mod sensitivities;
mod support;
mod sweeps;
mod trained_distributions;
mod tutorial;
mod unbounded_ranges;
