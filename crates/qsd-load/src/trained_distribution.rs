//! A trained network as an expression for the QSD, which can be saved, evaluated and sampled.

use std::path::Path;

use qsd_core::{Arrivals, BitString, Wide, stream};
use qsd_io::ReadErrorKind;
use qsd_models::{Contact, Definition, EncodedPopulation, Population};
use qsd_rl::{AutoregressiveNetwork, Family};
use rayon::prelude::*;
use serde::{Deserialize, Serialize, Serializer};

use crate::document::read_file_within_limit;
use crate::error::LoadError;

const FORMAT: &str = "qsd-law";
const VERSION: u32 = 1;
/// The size limit of a file. A network on the most bits takes about 7 MB.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// Up to this many bits, the probability of the invalid strings is summed; beyond, it is sampled.
const MAX_SUMMED_BITS: usize = 20;
/// That work is split into this many tasks, whatever the number of threads.
const TASK_COUNT: u64 = 16;
const SAMPLES_PER_TASK: u32 = 1 << 16;
/// A network with less probability than this on the surviving states is unusable.
const MIN_STATE_PROBABILITY: f64 = 1e-4;
/// Rejection sampling at that probability fails this many attempts with probability `exp(-50)`.
const MAX_SAMPLING_ATTEMPTS: usize = (50.0 / MIN_STATE_PROBABILITY) as usize;

/// What the bit strings of a [`TrainedDistribution`] encode.
#[derive(Clone, Debug)]
pub enum StateSpace {
    /// The infected sites of a contact process, which have these names.
    Sites(Vec<String>),
    /// The variables of a population model.
    Population(Box<EncodedPopulation>),
}

impl StateSpace {
    /// Returns a function that tests whether a bit string is a surviving state.
    fn create_state_test(&self) -> impl FnMut(&BitString) -> bool {
        let mut population_and_scratch = match self {
            StateSpace::Sites(_) => None,
            StateSpace::Population(population) => Some((population, population.create_scratch())),
        };
        move |code| match &mut population_and_scratch {
            None => code.count_ones() > 0,
            Some((population, scratch)) => population.is_state(scratch, code),
        }
    }

    fn format_label(&self, code: &BitString) -> String {
        match self {
            StateSpace::Sites(names) => Contact::format_label(code, names.len()),
            StateSpace::Population(population) => population.format_label(code),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredSpace {
    Sites(Vec<String>),
    Population(Definition),
}

#[derive(Deserialize)]
struct StoredHeader {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct StoredDistribution {
    format: String,
    version: u32,
    states: StoredSpace,
    total: f64,
    weights: Vec<f32>,
}

/// An autoregressive network's distribution on a model's surviving states.
///
/// It serializes as the versioned format `qsd-law`, which needs no other file.
#[derive(Clone, Debug)]
pub struct TrainedDistribution {
    space: StateSpace,
    network: AutoregressiveNetwork,
    /// The network's total probability on the surviving states.
    state_probability: f64,
}

/// Returns the probability that `network` gives to strings that are not surviving states of
/// `space`.
fn compute_invalid_probability(space: &StateSpace, network: &AutoregressiveNetwork) -> f64 {
    if let StateSpace::Sites(_) = space {
        return network
            .evaluate_log_probability(&mut network.create_cache(), &BitString::default())
            .exp();
    }
    let run_task = |task_index: u64| {
        let mut cache = network.create_cache();
        let mut is_state = space.create_state_test();
        let bit_count = network.get_bit_count();
        if bit_count <= MAX_SUMMED_BITS {
            let codes =
                (task_index..1 << bit_count).step_by(TASK_COUNT as usize).map(BitString::from);
            let invalid_codes = codes.filter(|code| !is_state(code));
            return invalid_codes
                .map(|code| network.evaluate_log_probability(&mut cache, &code).exp())
                .sum();
        }
        let mut random = stream(0, task_index);
        let samples = (0..SAMPLES_PER_TASK).map(|_| network.sample_state(&mut cache, &mut random));
        let invalid_count = samples.filter(|code| !is_state(code)).count();
        invalid_count as f64 / f64::from(SAMPLES_PER_TASK) / TASK_COUNT as f64
    };
    // A sequential sum does not depend on the number of threads.
    let task_sums: Vec<f64> = (0..TASK_COUNT).into_par_iter().map(run_task).collect();
    task_sums.iter().sum()
}

impl TrainedDistribution {
    /// Returns the distribution of `network`, conditioned on the surviving states of `space`.
    pub fn new(space: StateSpace, network: AutoregressiveNetwork) -> TrainedDistribution {
        let invalid_probability = compute_invalid_probability(&space, &network);
        let state_probability = (1.0 - invalid_probability).max(MIN_STATE_PROBABILITY);
        TrainedDistribution { space, network, state_probability }
    }

    /// Reads a saved distribution.
    ///
    /// # Errors
    /// [`LoadError::Read`] if the file cannot be read, or as for [`from_json`](Self::from_json).
    pub fn from_file(path: &Path) -> Result<TrainedDistribution, LoadError> {
        let bytes = read_file_within_limit(path, MAX_FILE_BYTES)?;
        TrainedDistribution::from_json(&qsd_io::decode_text(&bytes)).map_err(|reason| {
            LoadError::from_read_error(
                path,
                ReadErrorKind::Malformed { format: "trained-distribution", reason },
            )
        })
    }

    /// Parses the `text` of a saved distribution.
    ///
    /// # Errors
    /// The reason, if it is not a valid distribution of this version.
    pub fn from_json(text: &str) -> Result<TrainedDistribution, String> {
        let StoredHeader { format, version } =
            serde_json::from_str(text).map_err(|error| error.to_string())?;
        if format != FORMAT {
            return Err(format!("its `format` must be `{FORMAT}`, got `{format}`"));
        }
        if version != VERSION {
            return Err(format!(
                "it has version {version}, and this qsd reads only version {VERSION}"
            ));
        }
        let StoredDistribution { states, total, weights, .. } =
            serde_json::from_str(text).map_err(|error| error.to_string())?;
        let (bit_count, space) = match states {
            StoredSpace::Sites(names) => (names.len(), StateSpace::Sites(names)),
            StoredSpace::Population(definition) => {
                let population = Population::new(&definition).map_err(|error| error.to_string())?;
                let encoded =
                    EncodedPopulation::new(population).map_err(|error| error.to_string())?;
                (encoded.get_bit_count(), StateSpace::Population(Box::new(encoded)))
            }
        };
        let Some(network) = AutoregressiveNetwork::from_weights(bit_count, &weights) else {
            return Err(format!(
                "its {} weights do not make a network on {bit_count} bits",
                weights.len()
            ));
        };
        if !(MIN_STATE_PROBABILITY..=1.0).contains(&total) {
            return Err(format!(
                "its `total` must be from {MIN_STATE_PROBABILITY} to 1, got {total}"
            ));
        }
        Ok(TrainedDistribution { space, network, state_probability: total })
    }

    /// Returns what the distribution is on.
    pub fn get_state_space(&self) -> &StateSpace {
        &self.space
    }

    /// Returns the probability of the state with `label`; zero if it is absorbing or out of range.
    ///
    /// # Errors
    /// [`LoadError::InvalidStateLabel`] if `label` is malformed.
    pub fn compute_probability(&self, label: &str) -> Result<Wide, LoadError> {
        let create_error = || LoadError::InvalidStateLabel {
            label: label.to_owned(),
            example: self.space.format_label(&BitString::from(1)),
        };
        let code = match &self.space {
            StateSpace::Sites(names) => {
                let is_infected =
                    Contact::parse_label(label, names.len()).ok_or_else(create_error)?;
                Some(BitString::from_iter(is_infected))
            }
            StateSpace::Population(population) => {
                let values = population.get_model().parse_label(label).ok_or_else(create_error)?;
                population.encode_state(&values)
            }
        };
        let Some(code) = code.filter(self.space.create_state_test()) else {
            return Ok(Wide::ZERO);
        };
        let log_probability =
            self.network.evaluate_log_probability(&mut self.network.create_cache(), &code);
        Ok(Wide::from_ln(log_probability - self.state_probability.ln()))
    }

    /// Returns the labels of independent samples. They end only if the network has almost no
    /// probability on the surviving states.
    pub fn sample_labels(&self, seed: u64) -> impl Iterator<Item = String> {
        let mut cache = self.network.create_cache();
        let mut random = stream(seed, 0);
        let mut is_state = self.space.create_state_test();
        std::iter::from_fn(move || {
            let mut attempts = (0..MAX_SAMPLING_ATTEMPTS)
                .map(|_| self.network.sample_state(&mut cache, &mut random));
            attempts.find(&mut is_state).map(|code| self.space.format_label(&code))
        })
    }
}

impl Serialize for TrainedDistribution {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let states = match &self.space {
            StateSpace::Sites(names) => StoredSpace::Sites(names.clone()),
            StateSpace::Population(population) => {
                StoredSpace::Population(population.get_model().get_definition().clone())
            }
        };
        let stored = StoredDistribution {
            format: FORMAT.to_owned(),
            version: VERSION,
            states,
            total: self.state_probability,
            weights: self.network.to_weights(),
        };
        stored.serialize(serializer)
    }
}
