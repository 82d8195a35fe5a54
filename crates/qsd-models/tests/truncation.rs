//! Tests of enumeration under caps, and of the drift beyond them.

use qsd_core::ndarray::Array1;
use qsd_core::{Time, Wide};
use qsd_models::{Definition, ModelErrorKind, Population, Transition, Variable};

fn build_birth_death_model(variable: Variable, birth_rate: &str, death_rate: &str) -> Population {
    let definition = Definition::new(Time::Continuous, "n == 0")
        .with_variable(variable)
        .with_transition(Transition::new("birth", [("n", 1)], birth_rate))
        .with_transition(Transition::new("death", [("n", -1)], death_rate));
    Population::new(&definition).unwrap()
}

/// Returns a model whose drift `−n (n − 20) (n − 100) (n − 500) / 1e6` has two stable points
/// above zero, at 20 and 500.
fn build_bistable_model(variable: Variable) -> Population {
    build_birth_death_model(variable, "n + 620e-6 * n^3", "0.062 * n^2 + 1e-6 * n^4")
}

#[test]
fn list_limits_caps_to_max() {
    let model = build_birth_death_model(Variable::new("n", 1).with_max(5), "n", "n");
    let enumeration = model.list(&[50], 100).unwrap();
    assert_eq!(enumeration.chain.states(), 5);
    assert_eq!(enumeration.caps, [5]);
}

#[test]
fn list_rejects_invalid_caps() {
    let model = build_birth_death_model(Variable::new("n", 10), "n", "n");
    for caps in [&[9][..], &[i32::MAX], &[20, 20], &[]] {
        let error = model.list(caps, 100).unwrap_err();
        assert!(matches!(error.kind, ModelErrorKind::InvalidValue { .. }), "{caps:?}: {error}");
    }
}

#[test]
fn blocked_flux_sums_blocked_rates_of_each_variable() {
    let definition = Definition::new(Time::Continuous, "x == 0")
        .with_variable(Variable::new("x", 1))
        .with_variable(Variable::new("y", 0))
        .with_transition(Transition::new("single birth", [("x", 1)], "x"))
        .with_transition(Transition::new("twin birth", [("x", 2)], 0.25))
        .with_transition(Transition::new("immigration", [("y", 1)], "10 * x"))
        .with_transition(Transition::new("death", [("x", -1)], "x"));
    let model = Population::new(&definition).unwrap();
    let enumeration = model.list(&[3, 1], 100).unwrap();
    // The states (x, y) are (1, 0), (1, 1), (2, 0), (2, 1), (3, 0) and (3, 1).
    let distribution = Array1::from_iter([0.3, 0.25, 0.2, 0.15, 0.06, 0.04].map(Wide::from));
    let fluxes = model.compute_blocked_flux(&enumeration, distribution.view()).unwrap();
    let expected = [0.35 * 0.25 + 0.1 * 3.25, 0.25 * 10.0 + 0.15 * 20.0 + 0.04 * 30.0];
    assert_eq!(fluxes.len(), expected.len());
    for (flux, expected) in fluxes.into_iter().zip(expected) {
        assert!(flux.relative_error(expected.into()) < 1e-14);
    }
}

#[test]
fn distant_attractor_is_detected_only_beyond_observed_region() {
    let unbounded = build_bistable_model(Variable::new("n", 20));
    assert!(unbounded.has_distant_attractor(&[20.0], &[40.0], &[50]));
    assert!(!unbounded.has_distant_attractor(&[500.0], &[900.0], &[620]));

    let bounded = build_bistable_model(Variable::new("n", 20).with_max(1000));
    assert!(!bounded.has_distant_attractor(&[20.0], &[40.0], &[50]));
}

#[test]
fn drift_returns_only_from_basin_of_attraction() {
    let is_returning_from = |start| {
        build_bistable_model(Variable::new("n", start)).is_drift_returning(&[20.0], &[40.0])
    };
    assert!(is_returning_from(90));
    assert!(!is_returning_from(110));
}
