//! The initial weights of the network, and the linear map from its parameters to its weights.
//!
//! Each weight has its own parameter, whose scale is zero if the weight is masked and decreases
//! with the distance between the two sites. On a graph, weights with the same unit and the same lag
//! between their bits also share a parameter, so the sites of a ring or lattice pool their data.

use qsd_core::Random;
use rand::RngExt;

use super::layout::{UNIT_COUNT, WeightId, WeightRole, visit_unmasked_weights};

/// The mean initial bias. It is positive because an inactive unit has a zero gradient.
const INITIAL_BIAS_MEAN: f32 = 0.7;
/// The half-width of the uniform distribution of the initial biases.
const INITIAL_BIAS_HALF_WIDTH: f32 = 0.2;
/// The half-width of the uniform distribution of the initial input weights, at distance 1.
const INITIAL_INPUT_HALF_WIDTH: f32 = 0.6;
/// On graphs with more sites, the scale of the individual parameters is inversely proportional to
/// the site count, because the shared parameters get more data.
const MAX_FULL_SCALE_SITES: f32 = 30.0;

/// The contribution of a shared parameter to one weight.
#[derive(Clone, Copy, Debug, PartialEq)]
struct SharedLink {
    weight_index: u32,
    parameter_index: u32,
    scale: f32,
}

/// The linear map from parameters to weights. The parameter vector has one entry for each weight,
/// followed by the shared parameters.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct ParameterMap {
    individual_scales: Vec<f32>,
    /// Sorted by `weight_index`.
    shared_links: Vec<SharedLink>,
    shared_count: usize,
}

impl ParameterMap {
    /// Returns the number of shared parameters.
    pub(super) fn get_shared_count(&self) -> usize {
        self.shared_count
    }

    /// Adds the image of the parameter `update` to `weights`.
    #[inline(always)]
    pub(super) fn apply_update(&self, update: &[f32], weights: &mut [f32]) {
        let individual_updates = self.individual_scales.iter().zip(update);
        for (weight, (scale, component)) in weights.iter_mut().zip(individual_updates) {
            *weight += scale * component;
        }
        for link in &self.shared_links {
            weights[link.weight_index as usize] +=
                link.scale * update[link.parameter_index as usize];
        }
    }

    /// Converts `gradient` in place from a gradient by the weights to one by the parameters.
    pub(super) fn convert_weight_gradient(&self, gradient: &mut [f32]) {
        for link in &self.shared_links {
            gradient[link.parameter_index as usize] +=
                link.scale * gradient[link.weight_index as usize];
        }
        for (component, scale) in gradient.iter_mut().zip(&self.individual_scales) {
            *component *= scale;
        }
    }
}

/// The position of a weight relative to its bit, which determines its scale and its sharing.
struct WeightGeometry {
    /// The index of the weight's shared parameter among the shared parameters.
    shared_index: usize,
    /// The difference between the two bit indices; 1 for an output weight or a bias.
    lag: usize,
    /// The graph distance between the two sites, at least 1; 1 for an output weight or a bias.
    distance: u32,
}

impl WeightGeometry {
    fn new(id: &WeightId, distances: Option<&[Vec<u32>]>) -> WeightGeometry {
        let WeightId { bit, unit, role } = *id;
        // The shared parameters are in groups of `UNIT_COUNT`: outputs, biases, and then each lag.
        match role {
            WeightRole::Output => WeightGeometry { shared_index: unit, lag: 1, distance: 1 },
            WeightRole::Bias => {
                WeightGeometry { shared_index: UNIT_COUNT + unit, lag: 1, distance: 1 }
            }
            WeightRole::Input { source_bit } => {
                let lag = bit - source_bit;
                let distance = distances.map_or(1, |distances| distances[bit][source_bit].max(1));
                WeightGeometry { shared_index: (1 + lag) * UNIT_COUNT + unit, lag, distance }
            }
        }
    }
}

/// Writes the initial `weights` of a network on `bit_count` bits, and returns its parameter map.
/// The output weights and the linear terms are zero, so the distribution is uniform. Parameters are
/// shared only if graph `distances` are given.
pub(super) fn initialize_weights(
    bit_count: usize,
    distances: Option<&[Vec<u32>]>,
    weights: &mut [f32],
    random: &mut Random,
) -> ParameterMap {
    let shared_count = UNIT_COUNT * (bit_count + 1);
    // Weights with the same shared index start from the same sample, with or without sharing.
    let samples: Vec<f32> = (0..shared_count).map(|_| random.random_range(-1.0..1.0)).collect();
    let is_shared = distances.is_some();
    let individual_scale =
        if is_shared { (MAX_FULL_SCALE_SITES / bit_count as f32).min(1.0) } else { 1.0 };
    let mut map = ParameterMap {
        individual_scales: vec![0.0; weights.len()],
        shared_links: Vec::new(),
        shared_count: if is_shared { shared_count } else { 0 },
    };
    visit_unmasked_weights(bit_count, |index, id| {
        let WeightGeometry { shared_index, lag, distance } = WeightGeometry::new(&id, distances);
        let sample = samples[shared_index];
        weights[index] = match id.role {
            _ if id.unit == 0 => 0.0,
            WeightRole::Output => 0.0,
            WeightRole::Bias => INITIAL_BIAS_MEAN + INITIAL_BIAS_HALF_WIDTH * sample,
            WeightRole::Input { .. } => INITIAL_INPUT_HALF_WIDTH * sample / distance as f32,
        };
        map.individual_scales[index] = individual_scale / (distance as f32).sqrt();
        if is_shared {
            map.shared_links.push(SharedLink {
                weight_index: index as u32,
                parameter_index: (weights.len() + shared_index) as u32,
                scale: (lag as f32).sqrt().recip(),
            });
        }
    });
    map.shared_links.sort_unstable_by_key(|link| link.weight_index);
    map
}
