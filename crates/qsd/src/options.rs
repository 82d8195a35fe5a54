//! The request of [`solve`](crate::solve()), which sweeps and experiments make too.
//!
//! A field here is the one declaration of its option. Serde reads it from Python and from TOML,
//! and the `clap` feature derives its command-line form, with the doc comment as the help.

pub mod values;

use qsd_core::{DEFAULT_SEED, DEFAULT_TOLERANCE};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::method::{FamilyName, Method, MethodName};

/// Settings of [`solve`](crate::solve()).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct SolveOptions {
    /// How to solve.
    #[cfg_attr(feature = "clap", arg(long, value_name = "M", value_parser = values::create_enum_parser::<MethodName, Method>()))]
    pub method: Method,
    /// The family of distributions that the natural actor trains; by default a table.
    #[cfg_attr(feature = "clap", arg(long, value_name = "F", value_parser = values::create_enum_parser::<FamilyName, FamilyName>()))]
    pub family: Option<FamilyName>,
    /// The required relative error of every probability.
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    pub tolerance: f64,
    /// The budget of a sampler, a learner or the power method.
    #[serde(deserialize_with = "values::deserialize_optional_count")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = values::parse_count))]
    pub transitions: Option<u64>,
    /// The seed of a sampler or a learner.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub seed: u64,
    /// Compute the spectral gap even where that takes longer than the QSD.
    #[cfg_attr(feature = "clap", arg(long, num_args = 0, default_missing_value = "true"))]
    pub gap: Option<bool>,
    /// Compute the right eigenvector too.
    #[cfg_attr(feature = "clap", arg(long))]
    pub right_vector: bool,
}

impl Default for SolveOptions {
    fn default() -> SolveOptions {
        SolveOptions {
            method: MethodName::Auto.into(),
            family: None,
            tolerance: DEFAULT_TOLERANCE,
            transitions: None,
            seed: DEFAULT_SEED,
            gap: None,
            right_vector: false,
        }
    }
}

impl SolveOptions {
    /// Checks the options, and returns them with the `family` applied to the `method`.
    ///
    /// # Errors
    /// [`Error::InvalidOption`] or [`Error::InapplicableFamily`].
    pub fn to_validated(self) -> Result<SolveOptions, Error> {
        values::validate_tolerance(self.tolerance)?;
        values::validate_transition_budget(self.transitions)?;
        match self.family {
            Some(family) => {
                Ok(SolveOptions { method: self.method.with_family(family)?, family: None, ..self })
            }
            None => Ok(self),
        }
    }

    /// Returns the options for an auxiliary solve, which needs only the QSD and the decay rate.
    pub(crate) fn to_auxiliary(self) -> SolveOptions {
        SolveOptions { gap: Some(false), right_vector: false, ..self }
    }
}
