//! Tests that the network's probabilities, samples, ratios and scores are mutually consistent.

use qsd_core::{BitString, Random, stream};
use qsd_models::Contact;
use qsd_rl::{AutoregressiveNetwork, Family};
use rand::RngExt;

/// Creates a network with a random perturbation of every parameter. With `is_ring`, the sites of
/// a ring share parameters.
fn create_perturbed_network(
    bit_count: usize,
    is_ring: bool,
    random: &mut Random,
) -> AutoregressiveNetwork {
    let mut network = if is_ring {
        let distances = Contact::from_lattice(&[bit_count], 1.0, 1.0).unwrap().compute_distances();
        AutoregressiveNetwork::from_graph_distances(&distances, random).unwrap()
    } else {
        AutoregressiveNetwork::new(bit_count, random).unwrap()
    };
    let update: Vec<f32> =
        (0..network.get_parameter_count()).map(|_| random.random_range(-0.05..0.05)).collect();
    assert!(network.apply_update(&update));
    network
}

fn compute_log_probability(network: &AutoregressiveNetwork, state: &BitString) -> f64 {
    network.evaluate_log_probability(&mut network.create_cache(), state)
}

#[test]
fn probabilities_sum_to_one_and_match_sample_frequencies() {
    let sample_count = 200_000;
    let mut random = stream(1, 0);
    for (bit_count, is_ring) in [(1, false), (8, false), (10, true)] {
        let network = create_perturbed_network(bit_count, is_ring, &mut random);
        let probabilities: Vec<f64> = (0..1 << bit_count)
            .map(|code| compute_log_probability(&network, &code.into()).exp())
            .collect();
        assert!((probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-6);

        let mut counts = vec![0.0; probabilities.len()];
        let mut cache = network.create_cache();
        for _ in 0..sample_count {
            let state = network.sample_state(&mut cache, &mut random);
            let set_bits = state.iter_differing_indices(&BitString::default());
            counts[set_bits.map(|bit| 1 << bit).sum::<usize>()] += 1.0;
        }
        let mut chi_squared = 0.0;
        for (count, probability) in counts.iter().zip(&probabilities) {
            let expected_count = f64::from(sample_count) * probability;
            chi_squared += (count - expected_count).powi(2) / expected_count;
        }
        let cell_count = probabilities.len() as f64;
        assert!(chi_squared < cell_count + 5.0 * (2.0 * cell_count).sqrt(), "{chi_squared}");
    }
}

#[test]
fn probability_ratios_match_restored_network() {
    let mut random = stream(2, 0);
    for bit_count in [5, 16, 67, 256] {
        let network = create_perturbed_network(bit_count, true, &mut random);
        let weights = network.to_weights();
        let restored = AutoregressiveNetwork::from_weights(bit_count, &weights).unwrap();
        let mut cache = network.create_cache();
        for flip_count in (0..40).map(|trial| trial % 4) {
            let state = network.sample_state(&mut cache, &mut random);
            let mut other = state;
            for _ in 0..flip_count {
                other = other.with_flipped_bit(random.random_range(0..bit_count));
            }
            let log_ratio = compute_log_probability(&restored, &other)
                - compute_log_probability(&restored, &state);
            let actual = network.compute_probability_ratio(&mut cache, &other);
            assert!((actual / log_ratio.exp() - 1.0).abs() < 1e-4);
        }
        assert!(AutoregressiveNetwork::from_weights(bit_count, &weights[1..]).is_none());
    }
}

#[test]
fn scores_match_finite_differences() {
    let mut random = stream(3, 0);
    for (bit_count, is_ring) in [(3, false), (11, true)] {
        let network = create_perturbed_network(bit_count, is_ring, &mut random);
        let mut cache = network.create_cache();
        let mut score = vec![0.0; network.get_parameter_count()];
        let state = network.sample_state(&mut cache, &mut random);
        network.add_score(&cache, 1.0, &mut score);
        network.finalize_gradient(&mut score);
        assert!(score.iter().filter(|component| component.abs() > 0.01).count() > 30);
        for (parameter_index, &actual) in score.iter().enumerate() {
            let evaluate_perturbed = |perturbation: f32| {
                let mut update = vec![0.0; score.len()];
                update[parameter_index] = perturbation;
                let mut perturbed = network.clone();
                assert!(perturbed.apply_update(&update));
                compute_log_probability(&perturbed, &state)
            };
            let expected = (evaluate_perturbed(0.002) - evaluate_perturbed(-0.002)) / 0.004;
            // The absolute term is the single-precision rounding error divided by the step.
            let tolerance = 1e-3 * expected.abs() + 2e-4;
            assert!(
                (f64::from(actual) - expected).abs() < tolerance,
                "{actual}, expected {expected}"
            );
        }
    }
}
