//! Builders of test chains and initial distributions.

use qsd_core::{Chain, Time, Wide, stream};
use rand::RngExt;
use rand::seq::SliceRandom;

/// Returns the distribution on the states of `chain` that is concentrated on `state`.
pub fn build_point_mass(chain: &Chain, state: usize) -> Vec<Wide> {
    (0..chain.states()).map(|other| f64::from(other == state).into()).collect()
}

/// Returns a sparse chain with log-uniform weights between `10^-decades` and `10^decades`. The last
/// state has an exit and is reachable from every state. If `is_irreducible`, a cycle connects all
/// states.
pub fn build_random(seed: u64, state_count: usize, decades: f64, is_irreducible: bool) -> Chain {
    let mut random = stream(seed, 0);
    let last_state = state_count - 1;
    let mut edges: Vec<_> = (0..state_count + state_count / 2)
        .map(|_| (random.random_range(0..state_count), random.random_range(0..state_count)))
        .collect();
    for from in 0..last_state {
        let to = if is_irreducible { from + 1 } else { random.random_range(from + 1..state_count) };
        edges.push((from, to));
    }
    if is_irreducible {
        edges.push((last_state, 0));
    }
    let has_exit: Vec<bool> =
        (0..state_count).map(|state| state == last_state || random.random_bool(0.1)).collect();
    let mut sample_weight = || 10f64.powf(random.random_range(-decades..decades));
    let exits =
        has_exit.iter().map(|&has_exit| if has_exit { sample_weight() } else { 0.0 }).collect();
    let transitions = edges.into_iter().map(|(from, to)| (from, to, sample_weight()));
    Chain::from_moves(Time::Continuous, transitions, exits).unwrap()
}

/// Returns `chain` with its states permuted at random, and the new index of each state.
pub fn shuffle_states(chain: &Chain, seed: u64) -> (Chain, Vec<usize>) {
    let mut new_indices: Vec<usize> = (0..chain.states()).collect();
    new_indices.shuffle(&mut stream(seed, 1));
    let mut exits = vec![0.0; chain.states()];
    for (&new_index, &exit) in new_indices.iter().zip(chain.get_exits()) {
        exits[new_index] = exit;
    }
    let transitions = chain
        .get_transitions()
        .iter_entries()
        .map(|(from, to, weight)| (new_indices[from], new_indices[to], weight));
    (Chain::from_moves(chain.get_time(), transitions, exits).unwrap(), new_indices)
}

/// Returns the chain in `time` whose weights and exits are those of `chain` times `factor`.
pub fn scale_weights(chain: &Chain, time: Time, factor: f64) -> Chain {
    let transitions = chain
        .get_transitions()
        .iter_entries()
        .map(|(from, to, weight)| (from, to, weight * factor));
    let exits = chain.get_exits().iter().map(|exit| exit * factor).collect();
    Chain::from_moves(time, transitions, exits).unwrap()
}

/// Returns a birth–death chain on the sizes `1..=max_size`, which is absorbed at size 0.
pub fn build_birth_death(
    max_size: usize,
    get_birth_rate: impl Fn(f64) -> f64,
    get_death_rate: impl Fn(f64) -> f64,
) -> Chain {
    let transitions = (1..max_size).flat_map(|size| {
        [
            (size - 1, size, get_birth_rate(size as f64)),
            (size, size - 1, get_death_rate(size as f64 + 1.0)),
        ]
    });
    let mut exits = vec![0.0; max_size];
    exits[0] = get_death_rate(1.0);
    Chain::from_moves(Time::Continuous, transitions, exits).unwrap()
}

/// Returns the chain on the sizes `0..=max_size` in which each individual dies at rate 1.
pub fn build_pure_death(max_size: usize) -> Chain {
    let transitions = (1..=max_size).map(|size| (size, size - 1, size as f64));
    Chain::from_moves(Time::Continuous, transitions, vec![0.0; max_size + 1]).unwrap()
}

/// Returns a logistic population whose equilibrium is near `max_size / 2`.
pub fn build_logistic(max_size: usize, birth_rate: f64) -> Chain {
    build_birth_death(
        max_size,
        |size| birth_rate * size,
        |size| size * (1.0 + (birth_rate - 1.0) * 2.0 * size / max_size as f64),
    )
}

/// Returns a walk whose rate towards its 30th state is `rate_ratio` times the rate away from it.
pub fn build_confined_walk(state_count: usize, rate_ratio: f64) -> Chain {
    const CENTER: f64 = 30.0;
    build_birth_death(
        state_count,
        |size| if size < CENTER { rate_ratio } else { 1.0 },
        |size| if size <= CENTER { 1.0 } else { rate_ratio },
    )
}

/// Returns a population with metastable sets near 0.2 and 0.8 of `max_size`. `drift_scale` sets the
/// barrier between them, and a positive `bias` favors the upper one.
pub fn build_bistable(max_size: usize, drift_scale: f64, bias: f64) -> Chain {
    let compute_drift = |size: f64| {
        let density = size / max_size as f64;
        -drift_scale * (density - 0.2) * (density - 0.5 + bias) * (density - 0.8)
    };
    build_birth_death(
        max_size,
        |size| (compute_drift(size) / 2.0).exp(),
        |size| (-compute_drift(size) / 2.0).exp(),
    )
}

/// Returns the joint chain of the independent `first` and `second`, which is absorbed when either
/// is. Its QSD is the Kronecker product of theirs, and its decay rate is the sum of theirs.
pub fn build_product(first: &Chain, second: &Chain) -> Chain {
    let width = second.states();
    let first_transitions =
        first.get_transitions().iter_entries().flat_map(|(from, to, weight)| {
            (0..width).map(move |column| (from * width + column, to * width + column, weight))
        });
    let second_transitions =
        second.get_transitions().iter_entries().flat_map(|(from, to, weight)| {
            (0..first.states()).map(move |row| (row * width + from, row * width + to, weight))
        });
    let exits = first
        .get_exits()
        .iter()
        .flat_map(|first_exit| second.get_exits().iter().map(move |exit| first_exit + exit))
        .collect();
    Chain::from_moves(Time::Continuous, first_transitions.chain(second_transitions), exits).unwrap()
}
