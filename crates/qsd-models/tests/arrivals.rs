//! Tests that each model's incoming transitions are the columns of its enumerated chain.

use std::collections::HashMap;

use qsd_core::{Arrivals, BitString, Chain, Time};
use qsd_models::{
    Contact, Definition, EncodedPopulation, EncodingError, Population, Transition, Variable,
};

/// Asserts that `model` agrees with `chain`, whose states have `codes`.
fn assert_arrivals_match_chain(
    model: &impl Arrivals<Code = BitString>,
    chain: &Chain,
    codes: &[BitString],
) {
    let columns = chain.get_transitions().to_transposed();
    let mut scratch = model.create_scratch();
    for (state, code) in codes.iter().enumerate() {
        let mut actual = HashMap::new();
        let add_weight =
            |source: &BitString, weight| *actual.entry(*source).or_insert(0.0) += weight;
        let outgoing = model.visit_incoming_transitions(&mut scratch, code, add_weight).unwrap();
        actual.retain(|source, _| codes.contains(source));
        let expected = columns.iter_row(state).map(|(source, weight)| (codes[source], weight));
        assert_eq!(actual, expected.collect());
        assert!((outgoing.outflow / chain.get_outflow(state) - 1.0).abs() < 1e-14);
        assert_eq!(outgoing.exit, chain.get_exits()[state]);
        assert_eq!(model.encode_state(&model.decode_state(code).unwrap()), *code);
    }
}

/// Returns an SIS model, with births of `birth_size` susceptibles if that is given.
fn build_epidemic(birth_size: Option<i32>) -> Population {
    let mut definition = Definition::new(Time::Continuous, "I == 0")
        .with_variable(Variable::new("S", 2).with_max(6))
        .with_variable(Variable::new("I", 2).with_max(6))
        .with_transition(Transition::new("infection", [("S", -1), ("I", 1)], "S * I / 4"))
        .with_transition(Transition::new("recovery", [("S", 1), ("I", -1)], "I"));
    if let Some(birth_size) = birth_size {
        definition.transitions.push(Transition::new("birth", [("S", birth_size)], "6 - S - I"));
    }
    Population::new(&definition).unwrap()
}

#[test]
fn contact_arrivals_match_enumerated_chain() {
    let edges = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 3), (1, 0)];
    let contact = Contact::new(5, edges.into_iter(), 1.5, 0.5).unwrap();
    assert_eq!(contact.get_edge_count(), 4);
    let (chain, _) = contact.enumerate_states().unwrap();
    let codes: Vec<BitString> = (1..32).map(BitString::from).collect();
    assert_arrivals_match_chain(&contact, &chain, &codes);
    assert_eq!(contact.visit_incoming_transitions(&mut (), &BitString::default(), |_, _| {}), None);
}

#[test]
fn population_arrivals_match_enumerated_chain() {
    let model = build_epidemic(Some(1));
    let enumeration = model.list(&[6, 6], 100).unwrap();
    let encoded = EncodedPopulation::new(model).unwrap();
    let codes: Vec<BitString> = (0..enumeration.chain.states())
        .map(|state| encoded.encode_state(enumeration.states.get_values(state)).unwrap())
        .collect();
    assert_arrivals_match_chain(&encoded, &enumeration.chain, &codes);

    let absorbed_code = encoded.encode_state(&[3, 0]).unwrap();
    assert!(!encoded.is_state(&mut encoded.create_scratch(), &absorbed_code));
}

#[test]
fn encoding_rejects_conserved_total_or_parity() {
    for birth_size in [None, Some(2)] {
        let error = EncodedPopulation::new(build_epidemic(birth_size)).unwrap_err();
        assert_eq!(error, EncodingError::Conserved("I".to_owned()));
    }
}
