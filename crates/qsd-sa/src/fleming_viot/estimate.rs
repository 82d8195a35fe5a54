//! The estimates of a Fleming–Viot run, and the comparison of two of them.

/// The 97.5% quantile of the standard normal distribution.
const NORMAL_QUANTILE: f64 = 1.96;
/// Two means differ if their distance exceeds this many standard deviations of the variable, plus
/// [`SEPARATION_STANDARD_ERRORS`] standard errors of their difference.
const SEPARATION_STANDARD_DEVIATIONS: f64 = 1.0;
const SEPARATION_STANDARD_ERRORS: f64 = 5.0;

/// An estimate with its standard error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measurement {
    /// The estimate.
    pub value: f64,
    /// The standard error, scaled by Student's t for the number of groups, so that
    /// `value ± 1.96 · standard_error` is a 95% confidence interval.
    pub standard_error: f64,
}

/// The estimate of the decay rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DecayRate {
    /// Absorptions were observed.
    Estimated(Measurement),
    /// No absorption was observed; this is a 95% upper confidence bound.
    UpperBound(f64),
}

impl DecayRate {
    /// Returns the point estimate, or `None` if there is only an upper bound.
    pub fn get_value(&self) -> Option<f64> {
        match self {
            DecayRate::Estimated(measurement) => Some(measurement.value),
            DecayRate::UpperBound(_) => None,
        }
    }

    /// Returns the lower and upper limits of a 95% confidence interval.
    pub fn interval(&self) -> [f64; 2] {
        match *self {
            DecayRate::Estimated(Measurement { value, standard_error }) => {
                let half_width = NORMAL_QUANTILE * standard_error;
                [(value - half_width).max(0.0), value + half_width]
            }
            DecayRate::UpperBound(bound) => [0.0, bound],
        }
    }
}

/// The estimated distribution of one variable under the QSD.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct VariableEstimate {
    /// The mean.
    pub mean: Measurement,
    /// The variance.
    pub variance: Measurement,
    /// Each observed value with its probability, in increasing order of the values. It is empty
    /// unless [`marginal_count`](crate::FlemingViotOptions::marginal_count) includes the variable.
    pub marginal: Vec<(i64, f64)>,
}

/// The estimates from one stage of a run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// One entry for each of [`Process::variables`](qsd_core::Process::variables).
    pub variables: Vec<VariableEstimate>,
    /// The decay rate.
    pub decay_rate: DecayRate,
    /// Whether the stage passed the mixing test. If not, the standard errors are too small.
    pub is_mixed: bool,
    /// The number of independent groups.
    pub group_count: usize,
    /// The number of particles in each group.
    pub particles_per_group: usize,
    /// Whether the weights of the blocks had a sufficient effective sample size.
    pub(super) has_balanced_weights: bool,
    /// The decay rate for planning the next stage; zero if no absorption was observed.
    pub(super) planning_decay_rate: f64,
}

impl Estimate {
    /// Returns the mean of each variable.
    pub fn collect_means(&self) -> Vec<f64> {
        self.variables.iter().map(|variable| variable.mean.value).collect()
    }

    /// Returns the variance of each variable.
    pub fn collect_variances(&self) -> Vec<f64> {
        self.variables.iter().map(|variable| variable.variance.value).collect()
    }

    /// Returns the index of the first variable whose mean differs from that in `other` by more
    /// than one standard deviation plus five standard errors.
    ///
    /// If two runs from different initial states differ in this way, they are in different
    /// metastable sets.
    pub fn find_differing_variable(&self, other: &Estimate) -> Option<usize> {
        self.variables.iter().zip(&other.variables).position(|(first, second)| {
            let standard_deviation = first.variance.value.max(second.variance.value).sqrt();
            let standard_error = first.mean.standard_error.hypot(second.mean.standard_error);
            (first.mean.value - second.mean.value).abs()
                > SEPARATION_STANDARD_DEVIATIONS * standard_deviation
                    + SEPARATION_STANDARD_ERRORS * standard_error
        })
    }
}
