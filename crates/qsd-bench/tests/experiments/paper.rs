//! The shipped experiments, against an independent implementation and the paper's exact values.

use std::path::Path;

use qsd_bench::{Case, Experiment};

/// The median errors of one method after 1e2, 1e3, … iterations, from
/// `benchmarks/sampling_baseline.py`.
#[derive(Clone, Copy)]
struct ReferenceCurve {
    errors: &'static [f64],
    /// The factor by which a median error may differ from its reference.
    max_ratio: f64,
}

impl ReferenceCurve {
    /// Returns a curve that is known to one digit, from as few as one seed.
    fn from_noisy_errors(errors: &'static [f64]) -> ReferenceCurve {
        ReferenceCurve { errors, max_ratio: 2.5 }
    }

    /// Returns a curve of a method that is almost deterministic.
    fn from_precise_errors(errors: &'static [f64]) -> ReferenceCurve {
        ReferenceCurve { errors, max_ratio: 1.05 }
    }
}

pub(crate) fn load_experiment(name: &str) -> Experiment {
    let path = format!("{}/../../configs/{name}.toml", env!("CARGO_MANIFEST_DIR"));
    Experiment::from_file(Path::new(&path)).unwrap()
}

/// Checks the paper's methods against `references`, and that the natural actor, which comes last,
/// reaches the exact QSD.
#[track_caller]
fn assert_matches_references(name: &str, references: &[ReferenceCurve]) {
    let experiment = load_experiment(name);
    let outcome = experiment.run(&|_| {}).unwrap();
    assert_eq!(outcome.get_failed_labels(), Vec::<String>::new());
    let (natural_actor, paper_methods) = outcome.cases[0].races.split_last().unwrap();
    assert_eq!(paper_methods.len(), references.len());
    assert!(!natural_actor.runs.is_empty());
    for run in &natural_actor.runs {
        assert!(run.measurements.last().unwrap().error < 1e-10);
    }
    for (index, (method, reference)) in paper_methods.iter().zip(references).enumerate() {
        for (exponent, expected) in (2..).zip(reference.errors) {
            let ratio = method.median_error_at(10u64.pow(exponent)).unwrap() / expected;
            assert!(
                ratio.max(1.0 / ratio) < reference.max_ratio,
                "{name}, method {index}, 1e{exponent}: {ratio}"
            );
        }
    }
}

#[test]
fn figure_1_matches_independent_implementation() {
    let references = [
        ReferenceCurve::from_noisy_errors(&[0.03, 0.008, 0.003, 0.0009]),
        ReferenceCurve::from_noisy_errors(&[0.05, 0.02, 0.005, 0.003]),
        ReferenceCurve::from_noisy_errors(&[0.03, 0.01, 0.003, 0.0008]),
        ReferenceCurve::from_noisy_errors(&[0.38, 0.15, 0.01, 0.006]),
        ReferenceCurve::from_noisy_errors(&[0.06, 0.02, 0.03, 0.02]),
    ];
    assert_matches_references("fig1", &references);
}

#[test]
fn figure_2_matches_independent_implementation() {
    let references = [
        ReferenceCurve::from_noisy_errors(&[0.6, 0.5, 0.4, 0.3]),
        ReferenceCurve::from_noisy_errors(&[0.6, 0.5, 0.4, 0.3]),
        ReferenceCurve::from_noisy_errors(&[0.7, 0.5, 0.4, 0.3]),
        ReferenceCurve::from_noisy_errors(&[0.79, 0.79, 0.71, 0.07]),
        ReferenceCurve::from_noisy_errors(&[0.78, 0.57, 0.04, 0.05]),
    ];
    assert_matches_references("fig2", &references);
}

#[test]
fn figure_3_matches_exact_values_and_power_method() {
    let experiment = load_experiment("fig3");
    let cases = experiment.run(&|_| {}).unwrap().cases;
    let expected_rates = [8.768665527608e-51, 7.742849330597e-59];
    assert_eq!(cases.len(), expected_rates.len());
    for (case, expected_rate) in cases.iter().zip(expected_rates) {
        let exact = &case.reference.solution;
        assert!(exact.decay_rate.relative_error(expected_rate.into()) < 1e-12);
        let power = case.races[0].solver_result.as_ref().unwrap();
        assert!(power.is_converged());
        assert_eq!(power.solution.qsd.len(), exact.qsd.len());
        for (actual, expected) in power.solution.qsd.iter().zip(&exact.qsd) {
            assert!(actual.relative_error(*expected) < 1e-10);
        }
    }
    let expected_probabilities =
        [(0, 497, 0.144), (0, 498, 0.18), (0, 499, 0.1), (1, 332, 0.0218893071)];
    for (case_index, state, expected) in expected_probabilities {
        let actual = cases[case_index].reference.solution.qsd[state];
        assert!(actual.relative_error(expected.into()) < 3e-9, "case {case_index}, state {state}");
    }
    let qsd = &cases[1].reference.solution.qsd;
    assert!(qsd.iter().all(|&probability| probability <= qsd[332]));
}

#[test]
fn figure_4_matches_independent_implementation() {
    let references = [
        ReferenceCurve::from_noisy_errors(&[0.004, 0.002, 0.0006]),
        ReferenceCurve::from_noisy_errors(&[0.6, 0.07, 0.01]),
        ReferenceCurve::from_noisy_errors(&[0.4, 0.1, 0.01]),
        ReferenceCurve::from_precise_errors(&[0.44, 0.40, 0.19, 0.14]),
    ];
    assert_matches_references("fig4", &references);
}

#[test]
fn figure_5_matches_independent_implementation() {
    let references = [
        ReferenceCurve::from_noisy_errors(&[0.03, 0.004, 0.002]),
        ReferenceCurve::from_noisy_errors(&[0.5, 0.15, 0.03]),
        ReferenceCurve::from_noisy_errors(&[0.05, 0.01, 0.002]),
        ReferenceCurve::from_precise_errors(&[0.67, 0.65, 0.42, 0.16]),
    ];
    assert_matches_references("fig5", &references);
}

#[test]
fn table_1_has_the_settings_of_figures_4_and_5() {
    let collect_settings = |case: &Case| {
        let methods = case.get_methods().iter();
        methods.map(|method| (method.get_builtin(), method.budget)).collect::<Vec<_>>()
    };
    let table = load_experiment("table1");
    let figures = ["fig4", "fig5"].map(load_experiment);
    assert_eq!(table.get_cases().len(), figures.len());
    for (actual, figure) in table.get_cases().iter().zip(&figures) {
        let expected = &figure.get_cases()[0];
        assert!(actual.get_chain() == expected.get_chain());
        assert_eq!(actual.get_theta(), expected.get_theta());
        assert_eq!(collect_settings(actual), collect_settings(expected));
    }
}
