//! An experiment: its cases and its measurement settings, each validated as it is set.

use crate::case::Case;
use crate::config::ConfigSource;
use crate::error::{ExperimentError, MAX_POINTS_PER_DECADE, MAX_SEED_COUNT};
use crate::method::BenchmarkMethod;

const DEFAULT_SEED_COUNT: u32 = 8;
const DEFAULT_POINTS_PER_DECADE: u32 = 12;
const DEFAULT_THRESHOLDS: [f64; 3] = [0.2, 1e-2, 1e-3];

/// A comparison of methods on one or more chains.
///
/// Build one in code, starting with [`from_name`](Self::from_name), or read one from TOML with
/// [`from_file`](Self::from_file) or [`new`](Self::new).
#[derive(Clone, Debug)]
pub struct Experiment {
    /// The name of the results directory and of the figure's files.
    pub name: String,
    /// The heading of the figure and the report.
    pub title: String,
    /// Run `k` of each sampler uses `stream(seed, k)`.
    pub seed: u64,
    pub(crate) seed_count: u32,
    pub(crate) points_per_decade: u32,
    pub(crate) thresholds: Vec<f64>,
    pub(crate) cases: Vec<Case>,
    /// The configuration that the experiment was read from, if any.
    pub(crate) source: Option<ConfigSource>,
}

/// Returns whether `name` is one visible path component on every platform.
fn is_directory_name(name: &str) -> bool {
    let is_reserved = |character: char| character.is_control() || "/\\:".contains(character);
    !name.is_empty() && !name.starts_with('.') && !name.contains(is_reserved)
}

impl Experiment {
    /// Returns an experiment with no cases, whose title is `name`. It has seed 1, 8 runs of each
    /// sampler, 12 measurements per decade, and the thresholds 0.2, 1e-2 and 1e-3.
    ///
    /// # Errors
    /// [`ExperimentError::InvalidName`] if `name` cannot name a directory.
    pub fn from_name(name: impl Into<String>) -> Result<Experiment, ExperimentError> {
        let name = name.into();
        if !is_directory_name(&name) {
            return Err(ExperimentError::InvalidName { name });
        }
        Ok(Experiment {
            title: name.clone(),
            name,
            seed: qsd_core::DEFAULT_SEED,
            seed_count: DEFAULT_SEED_COUNT,
            points_per_decade: DEFAULT_POINTS_PER_DECADE,
            thresholds: DEFAULT_THRESHOLDS.to_vec(),
            cases: Vec::new(),
            source: None,
        })
    }

    /// Returns the experiment with another `title`.
    pub fn with_title(self, title: impl Into<String>) -> Experiment {
        Experiment { title: title.into(), ..self }
    }

    /// Returns the experiment with another `seed`.
    pub fn with_seed(self, seed: u64) -> Experiment {
        Experiment { seed, ..self }
    }

    /// Returns the experiment with `seed_count` runs of each sampler.
    ///
    /// # Errors
    /// [`ExperimentError::InvalidSeedCount`] unless `seed_count` is between 1 and 10,000.
    pub fn with_seed_count(self, seed_count: u32) -> Result<Experiment, ExperimentError> {
        if !(1..=MAX_SEED_COUNT).contains(&seed_count) {
            return Err(ExperimentError::InvalidSeedCount { seed_count });
        }
        Ok(Experiment { seed_count, ..self })
    }

    /// Returns the experiment with `points_per_decade` measurements of the error for each tenfold
    /// increase in the iteration count.
    ///
    /// # Errors
    /// [`ExperimentError::InvalidPointsPerDecade`] unless `points_per_decade` is between 1 and 100.
    pub fn with_points_per_decade(
        self,
        points_per_decade: u32,
    ) -> Result<Experiment, ExperimentError> {
        if !(1..=MAX_POINTS_PER_DECADE).contains(&points_per_decade) {
            return Err(ExperimentError::InvalidPointsPerDecade { points_per_decade });
        }
        Ok(Experiment { points_per_decade, ..self })
    }

    /// Returns the experiment with the errors for which the report gives the time to reach them.
    ///
    /// # Errors
    /// [`ExperimentError::InvalidThreshold`] unless all `thresholds` are positive and finite.
    pub fn with_thresholds(
        self,
        thresholds: impl Into<Vec<f64>>,
    ) -> Result<Experiment, ExperimentError> {
        let thresholds = thresholds.into();
        let is_valid = |threshold: f64| threshold > 0.0 && threshold.is_finite();
        if let Some(&threshold) = thresholds.iter().find(|&&threshold| !is_valid(threshold)) {
            return Err(ExperimentError::InvalidThreshold { threshold });
        }
        Ok(Experiment { thresholds, ..self })
    }

    /// Returns the experiment with `case` appended.
    ///
    /// # Errors
    /// [`ExperimentError::DuplicateCaseName`] if another case has the same name.
    pub fn with_case(mut self, case: Case) -> Result<Experiment, ExperimentError> {
        if self.cases.iter().any(|other| other.name == case.name) {
            return Err(ExperimentError::DuplicateCaseName { name: case.name });
        }
        self.cases.push(case);
        Ok(self)
    }

    /// Returns the experiment with `method` appended to each case that it already has, for example
    /// to add an estimator to one of the paper's configurations.
    ///
    /// # Errors
    /// Those of [`Case::with_method`].
    pub fn with_method(self, method: BenchmarkMethod) -> Result<Experiment, ExperimentError> {
        let cases = self.cases.into_iter().map(|case| case.with_method(method.clone()));
        Ok(Experiment { cases: cases.collect::<Result<_, _>>()?, ..self })
    }

    /// Returns the cases, in the order in which they were added.
    pub fn get_cases(&self) -> &[Case] {
        &self.cases
    }
}
