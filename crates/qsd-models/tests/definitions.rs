//! Tests of definitions: numeric values, overrides, closures and the stored format.

use qsd_core::{Chain, Fate, Process, Time, stream};
use qsd_models::{
    Definition, DifferentiationVariable, Expression, ModelErrorKind, Population, SourceText,
    Transition, Variable,
};

/// The SIS model as release 0.1 serialises it.
const STORED_SIS: &str = concat!(
    r#"{"time":"continuous","absorbed_when":"I == 0","parameters":[["N","20"],["R0","1.5"]],"#,
    r#""variables":[{"name":"I","start":"10","min":null,"max":"N"}],"transitions":["#,
    r#"{"name":"infection","change":[["I","1"]],"weight":"R0 * I * (N - I) / N"},"#,
    r#"{"name":"recovery","change":[["I","-1"]],"weight":"I"}]}"#,
);

fn build_sis_definition() -> Definition {
    Definition::new(Time::Continuous, "I == 0")
        .with_parameter("N", 20)
        .with_parameter("R0", 1.5)
        .with_variable(Variable::new("I", 10).with_max("N"))
        .with_transition(Transition::new("infection", [("I", 1)], "R0 * I * (N - I) / N"))
        .with_transition(Transition::new("recovery", [("I", -1)], "I"))
}

fn build_closure_definition() -> Definition {
    let infection_rate = Expression::from_fn(|state| 1.5 * state[0] * (20.0 - state[0]) / 20.0);
    let recovery_rate = Expression::from_fn(|state| state[0]);
    Definition::new(Time::Continuous, Expression::from_predicate(|state| state == [0.0]))
        .with_variable(Variable::new("I", 10).with_max(20))
        .with_transition(Transition::new("infection", [("I", 1)], infection_rate))
        .with_transition(Transition::new("recovery", [("I", -1)], recovery_rate))
}

fn enumerate_chain(definition: &Definition) -> Chain {
    Population::new(definition).unwrap().list(&[20], 100).unwrap().chain
}

/// Asserts that `chain` is the SIS chain of 20 people with `reproduction_number`.
fn assert_is_sis_chain(chain: &Chain, reproduction_number: f64) {
    assert_eq!(chain.states(), 20);
    assert_eq!(chain.get_exits().iter().sum::<f64>(), 1.0);
    for state in 0..19 {
        let infected = (state + 1) as f64;
        let expected = reproduction_number * infected * (1.0 - infected / 20.0);
        let actual = chain.get_transitions().get_entry(state, state + 1);
        assert!((actual / expected - 1.0).abs() < 1e-14);
        assert_eq!(chain.get_transitions().get_entry(state + 1, state), infected + 1.0);
    }
}

#[test]
fn numbers_and_closures_give_expected_rates() {
    assert_is_sis_chain(&enumerate_chain(&build_sis_definition()), 1.5);
    assert_is_sis_chain(&enumerate_chain(&build_closure_definition()), 1.5);
}

#[test]
fn closures_and_text_give_same_simulated_path() {
    let simulate_path = |definition: &Definition| {
        let model = Population::new(definition).unwrap();
        let mut random = stream(2, 0);
        let mut state = model.start(&mut random).unwrap();
        let mut path = Vec::new();
        while model.step(&mut state, &mut random).unwrap() == Fate::Survives {
            path.push(state.get_values()[0]);
        }
        path
    };
    let expected = simulate_path(&build_sis_definition());
    assert!(expected.len() >= 9);
    assert_eq!(simulate_path(&build_closure_definition()), expected);
}

#[test]
fn derivatives_treat_closure_as_independent_of_parameters() {
    let mut definition = build_sis_definition();
    definition.transitions[1].weight = Expression::from_fn(|state| {
        assert_eq!(state.len(), 1);
        state[0]
    });
    let model = Population::new(&definition).unwrap();
    let enumeration = model.list(&[20], 100).unwrap();
    let variable = DifferentiationVariable::Parameter(1);
    let derivatives =
        model.differentiate_weights(variable, &enumeration.states, &enumeration.chain).unwrap();
    let entries = enumeration.chain.get_transitions().iter_entries();
    assert_eq!(entries.clone().count(), 38);
    for ((source, target, rate), derivative) in entries.zip(derivatives) {
        let expected = if target > source { rate / 1.5 } else { 0.0 };
        assert!((derivative - expected).abs() <= 1e-14 * expected);
    }
}

#[test]
fn enumeration_rejects_negative_closure_rate() {
    let mut definition = build_closure_definition();
    definition.transitions[0].weight = Expression::from_fn(|state| 11.5 - state[0]);
    let error = Population::new(&definition).unwrap().list(&[20], 100).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the rate of transition `infection` must be finite and not negative, got -0.5 in state I=12"
    );
}

#[test]
fn new_rejects_closure_as_constant() {
    let mut definition = build_sis_definition();
    definition.variables[0].max = Some(Expression::from_fn(|_| 20.0));
    let name = "the max of `I`".to_owned();
    let error = Population::new(&definition).unwrap_err();
    assert_eq!(error.kind, ModelErrorKind::NonConstantValue { name });
}

#[test]
fn new_rejects_fractional_change_at_its_span() {
    let amount = Expression::from(0.5).with_span(40..43);
    let definition =
        build_sis_definition().with_transition(Transition::new("import", [("I", amount)], 0.1));
    let error = Population::new(&definition).unwrap_err();
    assert_eq!(error.span, Some(40..43));
    assert_eq!(
        error.to_string(),
        "the change of `I` in transition `import` must be an integer between -1e9 and 1e9, got 0.5"
    );
}

#[test]
fn set_parameter_accepts_number_or_text() {
    let mut definition = build_sis_definition();
    definition.set_parameter("R0", 0.1 + 0.2).unwrap();
    assert_is_sis_chain(&enumerate_chain(&definition), 0.3);
    definition.set_parameter("R0", "N / 8").unwrap();
    assert_is_sis_chain(&enumerate_chain(&definition), 2.5);
}

#[test]
fn set_parameter_rejects_unknown_name() {
    let error = build_sis_definition().set_parameter("Ro", 2).unwrap_err();
    assert_eq!(error.to_string(), "unknown name `Ro`; did you mean `R0`?");
}

#[test]
fn error_in_override_names_parameter_and_has_no_span() {
    for value in [Expression::from("2 * abc"), Expression::from(f64::INFINITY)] {
        let mut definition = build_sis_definition();
        definition.set_parameter("R0", value).unwrap();
        let error = Population::new(&definition).unwrap_err();
        assert_eq!(error.span, None);
        assert_eq!(error.parameter.as_deref(), Some("R0"));
    }
}

#[test]
fn error_in_source_text_has_source_span() {
    let value = SourceText { text: "2 * abc".to_owned(), offset: 100 };
    let error = Population::new(&build_sis_definition().with_parameter("k", value)).unwrap_err();
    assert_eq!(error.span, Some(104..107));
}

#[test]
fn stored_format_is_read_and_written() {
    assert_is_sis_chain(&enumerate_chain(&serde_json::from_str(STORED_SIS).unwrap()), 1.5);
    assert_eq!(serde_json::to_string(&build_sis_definition()).unwrap(), STORED_SIS);
}

#[test]
fn serialization_preserves_numbers_exactly() {
    for expected in [0.1 + 0.2, -3.0, 1e300, -5e-324, 100.0] {
        let stored = serde_json::to_string(&build_sis_definition().with_parameter("k", expected));
        let model = Population::new(&serde_json::from_str(&stored.unwrap()).unwrap()).unwrap();
        assert_eq!(model.iter_parameters().last(), Some(("k", expected)));
    }
}

#[test]
fn serialization_rejects_closures() {
    assert!(serde_json::to_string(&build_closure_definition()).is_err());
}
