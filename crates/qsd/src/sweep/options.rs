//! The request of [`sweep`](crate::sweep()).

use std::path::PathBuf;

use qsd_load::LoadOptions;
use qsd_sweep::{GridError, Shard, VariedParameter};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::options::SolveOptions;

/// Settings of [`sweep`](crate::sweep()).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct SweepOptions {
    /// A parameter's values: R0=1:3:0.1, N=100,1000 or N=10:1e4:x10; repeatable. The first
    /// parameter changes most slowly.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME=VALUES"))]
    pub vary: Vec<VariedParameter>,
    /// The directory that stores the finished points; the same request resumes from it.
    #[cfg_attr(feature = "clap", arg(long, value_name = "DIR"))]
    pub out: Option<PathBuf>,
    /// Solve only shard I of N, counted from 0.
    #[cfg_attr(feature = "clap", arg(long, value_name = "I/N"))]
    pub shard: Option<Shard>,
    /// How to solve each point. No point computes the gap or the right eigenvector.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub solve: SolveOptions,
    /// How to load each point's model.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub load: LoadOptions,
}

impl SweepOptions {
    /// Checks the options, and returns them with the `solve` options that each point uses.
    pub(super) fn to_validated(&self) -> Result<SweepOptions, Error> {
        let solve = self.solve.to_validated()?.to_auxiliary();
        for (name, _) in &self.load.set {
            if self.vary.iter().any(|parameter| parameter.name == *name) {
                return Err(GridError::DuplicateParameter { name: name.clone() }.into());
            }
        }
        Ok(SweepOptions { solve, ..self.clone() })
    }
}
