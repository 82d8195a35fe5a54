//! The command on a decision process: `mdp`.

use std::path::{Path, PathBuf};

use qsd::qsd_io::ReadOptions;
use qsd::{Context, Decision, DecisionModel, DecisionOptions, Error};
use serde::{Deserialize, Serialize};

use super::common::{CommonOptions, Execution, Request};
use crate::file_registry::FileRegistry;
use crate::files::ChainFile;

/// A decision process as a front end receives it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum DecisionInput {
    /// A TOML file or a table.
    File(PathBuf),
    /// A process that is already built.
    Model(Box<DecisionModel>),
}

impl DecisionInput {
    fn get_path(&self) -> Option<&Path> {
        if let DecisionInput::File(path) = self { Some(path) } else { None }
    }
}

/// The request of `mdp`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct DecisionRequest {
    /// The objective and the method.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub options: DecisionOptions,
    /// Write the chain that follows the policy: .mtx, .csv or .tsv.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub chain: Option<PathBuf>,
    /// The part of a table to read.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub read: ReadOptions,
    /// The limits and outputs.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub common: CommonOptions,
}

impl Request for DecisionRequest {
    type Input = DecisionInput;
    type Output = Decision;

    const INAPPLICABLE_OPTIONS: &'static [&'static str] =
        &["entries", "repair", "from_rows", "from_columns"];

    fn get_common_options(&self) -> &CommonOptions {
        &self.common
    }

    fn execute_request(
        self,
        input: DecisionInput,
        context: &Context,
    ) -> Result<Execution<Decision>, Error> {
        let context = &self.common.apply_limits(context)?;
        if let Some(option) =
            self.read.find_set_option().filter(|option| Self::INAPPLICABLE_OPTIONS.contains(option))
        {
            return Err(Error::InapplicableOption { option, target: "a decision process" });
        }
        let mut registry = FileRegistry::new(input.get_path());
        let files = self.common.register_files(&mut registry)?;
        let chain_file =
            self.chain.map(|path| ChainFile::new(&path, "chain", &mut registry)).transpose()?;
        registry.register_inputs(self.options.get_input_path())?;
        let model = match input {
            DecisionInput::File(path) => {
                context.check_file_size(&path)?;
                DecisionModel::from_file(&path, &self.read)?
            }
            DecisionInput::Model(model) => *model,
        };
        let decision = qsd::decide_with_context(model, &self.options, context)?;
        Ok(Execution::new(decision, move |decision, front_end| {
            if let Some(file) = chain_file {
                file.write_chain(&decision.build_chain())?;
            }
            files.write_result(decision, front_end)
        }))
    }
}
