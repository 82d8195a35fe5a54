//! Requests as data, and accuracies, diagnostics and errors as values.

use std::time::Instant;

use qsd::{
    Accuracy, AnalyzeOptions, Bound, Context, Diagnostic, Error, IntervalKind, LoadError,
    LoadOptions, MethodName, Model, ModelDiagnostic, Outcome, SolveDiagnostic, SolveOptions, Stop,
    Wide,
};

/// A linear birth-death process. Without a `max`, its decay rate is `1 - birth`.
fn load_colony(max_entry: &str, options: &LoadOptions) -> Result<Model, Error> {
    let text = format!(
        r#"
        time = "continuous"
        absorbed_when = "n == 0"
        parameters = {{ birth = 0.5 }}
        variables.n = {{ start = 1{max_entry} }}
        transitions = [{{ change = {{ n = 1 }}, rate = "birth * n" }}, {{ change = {{ n = -1 }}, rate = "n" }}]
        "#
    );
    Model::from_toml(&text, options)
}

fn solve_colony(max_entry: &str, request: &str) -> qsd::Answer {
    let model = load_colony(max_entry, &LoadOptions::default()).unwrap();
    qsd::solve(model, &toml::from_str(request).unwrap()).unwrap()
}

#[test]
fn requests_deserialize_with_defaults_and_reject_unknown_keys() {
    assert_eq!(toml::from_str::<SolveOptions>("").unwrap(), SolveOptions::default());
    let options: SolveOptions =
        toml::from_str("method = 'fleming-viot'\ntransitions = 1e7").unwrap();
    let expected = SolveOptions {
        method: MethodName::FlemingViot.into(),
        transitions: Some(10_000_000),
        ..Default::default()
    };
    assert_eq!(options, expected);
    assert_eq!(
        serde_json::from_value::<SolveOptions>(serde_json::json!(options)).unwrap(),
        expected
    );
    for request in ["tolerence = 1e-6", "transitions = 1.5", "method = 'powr'"] {
        assert!(toml::from_str::<SolveOptions>(request).is_err(), "{request}");
    }
}

#[test]
fn bounded_decay_rate_contains_the_closed_form() {
    // Past n = 400 the QSD has a probability of 2^-400, so this `max` does not affect an `f64`.
    for request in ["method = 'direct'", "method = 'power'\ntolerance = 1e-6"] {
        let max_entry = if request.contains("power") { ", max = 80" } else { ", max = 400" };
        let answer = solve_colony(max_entry, request);
        let Accuracy::Bounded { lower, upper } = answer.get_decay_rate_accuracy() else {
            panic!("{request}")
        };
        assert!(lower <= Wide::from(0.5) && Wide::from(0.5) <= upper, "{lower:e} {upper:e}");
        assert!(lower.relative_error(upper) < 1e-3);
    }
}

#[test]
fn truncated_range_is_heuristic_and_within_its_estimate() {
    let answer = solve_colony("", "");
    assert_eq!(answer.decay_rate_bounds_kind, IntervalKind::Heuristic);
    let Accuracy::Heuristic { relative_error } = answer.get_decay_rate_accuracy() else {
        panic!("no estimate")
    };
    assert!(answer.solution.decay_rate.relative_error(0.5.into()) <= relative_error);
    assert!(relative_error < 1e-9);
}

#[test]
fn unobserved_absorption_leaves_the_decay_rate_unknown() {
    let model =
        Model::from_toml("[contact]\nring = 60\ninfection = 6", &LoadOptions::default()).unwrap();
    let answer =
        qsd::solve(model, &SolveOptions { transitions: Some(2_000_000), ..Default::default() })
            .unwrap();
    assert_eq!(answer.get_decay_rate(), None);
    assert_eq!(answer.get_decay_rate_accuracy(), Accuracy::Unknown);
    assert_eq!(answer.decay_rate_bounds_kind, IntervalKind::Statistical);
    assert!(answer.diagnostics.contains(&SolveDiagnostic::SimulatedInstead.into()));
    assert!(answer.diagnostics.contains(&SolveDiagnostic::NoAbsorptionObserved.into()));
}

#[test]
fn truncating_bound_reports_its_variable_and_probability() {
    let answer = solve_colony(", max = 5", "");
    let Some(Diagnostic::Model(ModelDiagnostic::TruncatingBound {
        variable, bound, fraction, ..
    })) = answer.diagnostics.last()
    else {
        panic!("{:?}", answer.diagnostics)
    };
    assert_eq!(variable, "n");
    assert_eq!(*bound, Bound::Max);
    assert_eq!(*fraction, answer.solution.qsd[4]);
}

#[test]
fn invalid_override_names_its_parameter() {
    let options = LoadOptions { set: vec![("birth".into(), "1 +".into())], ..Default::default() };
    let error = load_colony("", &options).unwrap_err();
    assert!(
        matches!(&error, Error::Load(LoadError::InvalidOverride { parameter, .. }) if parameter == "birth"),
        "{error}"
    );
}

#[test]
fn expired_deadline_stops_every_command() {
    let context = Context { deadline: Some(Instant::now()), ..Context::default() };
    let model = load_colony("", &LoadOptions::default()).unwrap();
    let result = qsd::solve_with_context(model.clone(), &SolveOptions::default(), &context);
    assert!(matches!(result, Err(Error::Interrupted)));
    let result = qsd::analyze_with_context(model.clone(), &AnalyzeOptions::default(), &context);
    assert!(matches!(result, Err(Error::Interrupted)));
    let options =
        qsd::SweepOptions { vary: vec!["birth=0.1,0.2".parse().unwrap()], ..Default::default() };
    let sweep = qsd::sweep_with_context(&model.into(), &options, &context).unwrap();
    assert_eq!(sweep.get_stop_reason(), Stop::Interrupted);
}

#[test]
fn memory_limit_applies_to_solve_and_analyze() {
    let context = Context { memory_limit: Some(20_000_000), ..Context::default() };
    let model =
        Model::from_toml("[contact]\nring = 18\ninfection = 1", &LoadOptions::default()).unwrap();
    let options = SolveOptions { method: MethodName::Iterative.into(), ..Default::default() };
    let errors = [
        qsd::solve_with_context(model.clone(), &options, &context).unwrap_err(),
        qsd::analyze_with_context(model, &AnalyzeOptions::default(), &context).unwrap_err(),
    ];
    for error in errors {
        assert!(
            matches!(error, Error::MemoryLimitExceeded { available_bytes: 20_000_000, .. }),
            "{error}"
        );
    }
}
