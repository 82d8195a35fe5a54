//! The TOML schema of an experiment.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;

use qsd::values::convert_count;
use qsd::{MethodName, ModelTable, Sequence};
use qsd_core::StepSchedule;
use qsd_rl::{BetaEstimator, SourceSampling};
use serde::{Deserialize, Serialize};
use toml::Spanned;

/// The configuration that an experiment was read from, which is saved with its results.
#[derive(Clone, Debug)]
pub(crate) struct ConfigSource {
    /// The configuration, with the defaults of every method filled in.
    pub(crate) config: Config,
    pub(crate) path: PathBuf,
    /// The files that were read for the models.
    pub(crate) model_paths: Vec<PathBuf>,
}

/// A configuration file. One case has its keys at the top level; several go in `[[cases]]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) name: Option<Spanned<String>>,
    pub(crate) title: Option<String>,
    pub(crate) seeds: Option<Spanned<u32>>,
    pub(crate) seed: Option<u64>,
    pub(crate) points_per_decade: Option<Spanned<u32>>,
    pub(crate) thresholds: Option<Spanned<Vec<f64>>>,
    pub(crate) theta: Option<Sequence>,
    pub(crate) model: Option<Spanned<ModelTable>>,
    pub(crate) methods: Option<Vec<Spanned<MethodTable>>>,
    pub(crate) cases: Option<Vec<Spanned<CaseTable>>>,
}

/// One entry of `[[cases]]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CaseTable {
    pub(crate) name: String,
    pub(crate) theta: Option<Sequence>,
    pub(crate) model: Spanned<ModelTable>,
    pub(crate) methods: Vec<Spanned<MethodTable>>,
}

/// One entry of `[[methods]]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MethodTable {
    pub(crate) method: Spanned<MethodName>,
    pub(crate) label: Option<String>,
    pub(crate) iterations: Option<Spanned<Count>>,
    pub(crate) transitions: Option<Spanned<Count>>,
    pub(crate) published_seconds: Option<f64>,
    pub(crate) step: Option<Spanned<StepSchedule>>,
    pub(crate) max_tour_steps: Option<Spanned<Count>>,
    pub(crate) actor_step: Option<Spanned<StepSchedule>>,
    pub(crate) critic_step: Option<Spanned<StepSchedule>>,
    pub(crate) reward_step: Option<Spanned<StepSchedule>>,
    pub(crate) batch: Option<Spanned<NonZeroU32>>,
    pub(crate) beta: Option<Spanned<BetaEstimator>>,
    pub(crate) source: Option<Spanned<SourceSampling>>,
}

/// A positive integer, which may be written as a float such as `1e5`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "u64")]
pub(crate) struct Count(NonZeroU64);

impl TryFrom<f64> for Count {
    type Error = String;

    fn try_from(value: f64) -> Result<Count, String> {
        let count = convert_count(value)?;
        Ok(Count(NonZeroU64::new(count).expect("convert_count returns a positive count")))
    }
}

impl From<Count> for u64 {
    fn from(count: Count) -> u64 {
        count.0.get()
    }
}

impl From<Count> for NonZeroU64 {
    fn from(count: Count) -> NonZeroU64 {
        count.0
    }
}

impl From<NonZeroU64> for Count {
    fn from(count: NonZeroU64) -> Count {
        Count(count)
    }
}

/// Returns `value` as a key that has no location in the file.
pub(crate) fn create_key<T>(value: T) -> Option<Spanned<T>> {
    Some(Spanned::new(0..0, value))
}
