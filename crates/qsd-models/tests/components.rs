//! Tests of the selection of the longest-lived component, against exact decay rates.

use qsd_core::{Chain, Wide};
use qsd_models::{ComponentSimulation, Contact};

const INFECTION_RATE: f64 = 1.5;

type Edge = (usize, usize);

fn build_ring(first_site: usize, site_count: usize) -> Vec<Edge> {
    let get_site = |index: usize| first_site + index % site_count;
    (0..site_count).map(|index| (get_site(index), get_site(index + 1))).collect()
}

fn build_contact(edges: &[Edge]) -> Contact {
    let site_count = edges.iter().map(|&(first, second)| first.max(second)).max().unwrap() + 1;
    Contact::new(site_count, edges.iter().copied(), INFECTION_RATE, 1.0).unwrap()
}

fn bound_decay_rate(chain: &Chain) -> [Wide; 2] {
    qsd_exact::solve(chain, &Default::default()).unwrap().solution.decay_rate_bounds
}

fn bound_ring_decay_rate(site_count: usize) -> [Wide; 2] {
    let (chain, _) = build_contact(&build_ring(0, site_count)).enumerate_states().unwrap();
    bound_decay_rate(&chain)
}

/// Selects among disjoint rings with `site_counts`. The result of a simulation is the size of the
/// infected ring, and `get_bounds` gives its confidence interval.
fn select_ring(
    site_counts: &[usize],
    get_bounds: impl Fn(&usize) -> Option<[Wide; 2]>,
) -> ComponentSimulation<usize> {
    let mut edges = Vec::new();
    for &site_count in site_counts {
        edges.extend(build_ring(edges.len(), site_count));
    }
    let count_infected_sites = |contact: &Contact| {
        Ok::<usize, ()>(contact.find_infected_components().iter().map(Vec::len).sum())
    };
    build_contact(&edges)
        .simulate_longest_lived_component(
            |chain| Ok(bound_decay_rate(chain)),
            count_infected_sites,
            get_bounds,
        )
        .unwrap()
}

#[test]
fn bounding_chains_bracket_exact_decay_rate() {
    let contact = build_contact(&[(0, 1), (0, 2), (0, 3), (3, 4), (4, 5), (5, 3)]);
    let (chain, _) = contact.enumerate_states().unwrap();
    let [expected_lower, expected_upper] = bound_decay_rate(&chain);
    let chains = contact.build_bounding_chains(&contact.find_infected_components()[0]);
    let [_, lower] = bound_decay_rate(&chains.longer_lived);
    let [upper, _] = bound_decay_rate(&chains.shorter_lived);
    assert!(lower < expected_lower);
    assert!(upper > expected_upper);
}

#[test]
fn largest_ring_is_selected() {
    let simulation = select_ring(&[5, 7, 3, 6], |&size| Some(bound_ring_decay_rate(size)));
    let selection = simulation.selection.unwrap();
    assert_eq!(simulation.result, 7);
    assert_eq!(selection.site_count, 7);
    assert_eq!(selection.component_count, 4);
    assert!(!selection.is_ambiguous());
}

#[test]
fn equal_rings_are_ambiguous() {
    let simulation = select_ring(&[6, 3, 6], |&size| Some(bound_ring_decay_rate(size)));
    assert_eq!(simulation.result, 6);
    assert_eq!(simulation.selection.unwrap().candidate_count, 2);
}

#[test]
fn connected_graph_has_no_selection() {
    let simulation = select_ring(&[5], |_| unreachable!("there is nothing to compare"));
    assert_eq!(simulation.result, 5);
    assert_eq!(simulation.selection, None);
}

#[test]
fn unconverged_simulation_ends_selection() {
    let simulation = select_ring(&[5, 6], |_| None);
    assert_eq!(simulation.result, 6);
    assert_eq!(simulation.selection, None);
}
