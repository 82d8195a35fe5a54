//! The request of [`analyze`](crate::analyze).

use std::ops::RangeInclusive;
use std::path::PathBuf;

use qsd_core::{DEFAULT_TOLERANCE, Time};
use qsd_exact::Solver;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::options::values;

/// The length limit of a first-passage distribution.
const MAX_STEPS: u64 = 10_000_000;
/// A quantile is found to within 1e-9 in the survival, which leaves three digits at these limits.
const QUANTILE_RANGE: RangeInclusive<f64> = 1e-6..=1.0 - 1e-6;

/// What to ask of [`analyze`](crate::analyze), beyond what it always computes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct AnalyzeOptions {
    /// Compute the probability and time of reaching this state; repeat it for a set.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LABEL", allow_negative_numbers = true))]
    pub target: Vec<String>,
    /// The length of the first-passage distribution.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = values::parse_count))]
    pub steps: u64,
    /// Compute the distribution at this time, unconditioned and given survival.
    #[cfg_attr(feature = "clap", arg(long, value_name = "T", allow_negative_numbers = true))]
    pub at: Option<f64>,
    /// The probabilities of the absorption time's quantiles; an empty list gives none.
    #[cfg_attr(feature = "clap", arg(long, value_name = "P,…", value_delimiter = ',', num_args = 0..=1))]
    pub quantiles: Vec<f64>,
    /// Compute survival and the distance to the QSD over time, even beyond 1000 states.
    #[cfg_attr(feature = "clap", arg(long))]
    pub curve: bool,
    /// The cost of a step, or unit of time, in a state; repeatable. Other states cost nothing.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LABEL=COST", value_parser = parse_cost, allow_hyphen_values = true))]
    pub cost: Vec<(String, f64)>,
    /// A table of those costs, with a column of labels and a column of numbers.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub cost_file: Option<PathBuf>,
    /// Those costs as an expression in the model's variables and parameters.
    #[cfg_attr(feature = "clap", arg(long, value_name = "EXPRESSION", allow_hyphen_values = true))]
    pub cost_formula: Option<String>,
    /// Differentiate the decay rate by each transition and parameter.
    #[cfg_attr(feature = "clap", arg(long))]
    pub sensitivity: bool,
    /// How to solve the linear systems.
    #[cfg_attr(feature = "clap", arg(long, value_name = "M", value_parser = values::create_enum_parser::<Solver, Solver>()))]
    pub method: Solver,
    /// The required relative error of an iterative solve.
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    pub tolerance: f64,
    /// Whether to compute only what concerns the start. The front ends derive it from their
    /// outputs.
    #[serde(skip)]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub is_start_only: bool,
}

impl Default for AnalyzeOptions {
    fn default() -> AnalyzeOptions {
        AnalyzeOptions {
            target: Vec::new(),
            steps: 100,
            at: None,
            quantiles: vec![0.05, 0.5, 0.95],
            curve: false,
            cost: Vec::new(),
            cost_file: None,
            cost_formula: None,
            sensitivity: false,
            method: Solver::Auto,
            tolerance: DEFAULT_TOLERANCE,
            is_start_only: false,
        }
    }
}

/// Parses `LABEL=COST`. A label may contain `=` itself, so the cost follows the last.
#[cfg(feature = "clap")]
fn parse_cost(text: &str) -> Result<(String, f64), &'static str> {
    const EXPECTED: &str = "expected LABEL=COST";
    let (label, cost) = text.rsplit_once('=').ok_or(EXPECTED)?;
    Ok((label.to_owned(), qsd_io::parse_number(cost.trim()).map_err(|_| EXPECTED)?))
}

impl AnalyzeOptions {
    /// Checks what does not depend on the model.
    pub(super) fn validate_values(&self) -> Result<(), Error> {
        values::validate_tolerance(self.tolerance)?;
        let create_error = |option, requirement| Err(Error::InvalidOption { option, requirement });
        if let Some(time) = self.at.filter(|time| !(0.0..f64::INFINITY).contains(time)) {
            return create_error("at", format!("finite and not negative, got {time}"));
        }
        if let Some(probability) =
            self.quantiles.iter().find(|probability| !QUANTILE_RANGE.contains(probability))
        {
            let (min, max) = QUANTILE_RANGE.into_inner();
            return create_error(
                "quantiles",
                format!("between {min:e} and {max}, got {probability}"),
            );
        }
        if self.steps > MAX_STEPS {
            return create_error("steps", format!("at most {MAX_STEPS:e}, got {}", self.steps));
        }
        let cost_options = [
            ("cost", !self.cost.is_empty()),
            ("cost_file", self.cost_file.is_some()),
            ("cost_formula", self.cost_formula.is_some()),
        ];
        let mut given = cost_options.into_iter().filter(|&(_, is_given)| is_given);
        if let (Some((option, _)), Some((other_option, _))) = (given.next(), given.next()) {
            return Err(Error::ConflictingOptions { option, other_option });
        }
        Ok(())
    }

    pub(super) fn validate_for_time(&self, time: Time) -> Result<(), Error> {
        match self.at {
            Some(at) if time == Time::Discrete && at.fract() != 0.0 => {
                let requirement = format!("a whole number of steps, got {at}");
                Err(Error::InvalidOption { option: "at", requirement })
            }
            _ => Ok(()),
        }
    }
}
