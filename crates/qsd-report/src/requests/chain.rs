//! The commands on one chain: `solve`, `analyze` and `convert`.

use std::path::{Path, PathBuf};

use qsd::{
    Analysis, AnalyzeOptions, Answer, Context, Diagnostic, Error, LoadOptions, Method, Model,
    ModelInput, SolveOptions,
};
use serde::{Deserialize, Serialize};

use super::common::{CommonOptions, Execution, Request};
use crate::distribution_query::write_distribution;
use crate::file_registry::FileRegistry;
use crate::files::{ChainFile, OutputFile};

/// Loads a model, and checks the files that it reads against the outputs.
fn load_model(
    input: ModelInput,
    options: &LoadOptions,
    registry: &mut FileRegistry,
    context: &Context,
) -> Result<Model, Error> {
    let model = input.load_model(options, context)?;
    registry.register_inputs(model.get_input_paths())?;
    Ok(model)
}

/// The request of `solve`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct SolveRequest {
    /// The method and its settings.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub options: SolveOptions,
    /// Save the trained autoregressive distribution in a .json file.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub save: Option<PathBuf>,
    /// The limits and outputs.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub common: CommonOptions,
    /// How to load the model.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub load: LoadOptions,
}

impl Request for SolveRequest {
    type Input = ModelInput;
    type Output = Answer;

    fn get_common_options(&self) -> &CommonOptions {
        &self.common
    }

    fn execute_request(
        self,
        input: ModelInput,
        context: &Context,
    ) -> Result<Execution<Answer>, Error> {
        let context = &self.common.apply_limits(context)?;
        let options = self.options.to_validated()?;
        let mut registry = FileRegistry::new(input.get_path());
        let files = self.common.register_files(&mut registry)?;
        let mut distribution_file = None;
        if let Some(path) = &self.save {
            distribution_file = Some(OutputFile::new(path, "save", &["json"], &mut registry)?);
            if options.method != Method::Autoregressive {
                return Err(Error::NoTrainedDistribution);
            }
        }
        let model = load_model(input, &self.load, &mut registry, context)?;
        let answer = qsd::solve_with_context(model, &options, context)?;
        Ok(Execution::new(answer, move |answer, front_end| {
            if let (Some(file), Some(distribution)) =
                (distribution_file, &answer.trained_distribution)
            {
                file.write_content(|writer| write_distribution(writer, distribution))?;
            }
            files.write_result(answer, front_end)
        }))
    }
}

/// The request of `analyze`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct AnalyzeRequest {
    /// The questions.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub options: AnalyzeOptions,
    /// The limits and outputs.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub common: CommonOptions,
    /// How to load the model.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub load: LoadOptions,
}

impl Request for AnalyzeRequest {
    type Input = ModelInput;
    type Output = Analysis;

    fn get_common_options(&self) -> &CommonOptions {
        &self.common
    }

    fn execute_request(
        self,
        input: ModelInput,
        context: &Context,
    ) -> Result<Execution<Analysis>, Error> {
        let AnalyzeRequest { mut options, common, load } = self;
        let context = &common.apply_limits(context)?;
        // The plot shows the curve, and the output file has every state.
        options.curve |= common.plot.is_some();
        options.is_start_only = common.summary && common.output.is_none();
        let mut registry = FileRegistry::new(input.get_path());
        let files = common.register_files(&mut registry)?;
        registry.register_inputs(&options.cost_file)?;
        let model = load_model(input, &load, &mut registry, context)?;
        let analysis = qsd::analyze_with_context(model, &options, context)?;
        Ok(Execution::new(analysis, move |analysis, front_end| {
            files.write_result(analysis, front_end)
        }))
    }
}

/// Writes the chain of `input` to `output_path`, and returns the diagnostics of its enumeration.
///
/// # Errors
/// Those of [`Model::enumerate_for_export`] and of [`ChainFile`].
pub fn convert_model(
    input: ModelInput,
    options: &LoadOptions,
    output_path: &Path,
    context: &Context,
) -> Result<Vec<Diagnostic>, Error> {
    let mut registry = FileRegistry::new(input.get_path());
    let file = ChainFile::new(output_path, "output", &mut registry)?;
    let listed =
        load_model(input, options, &mut registry, context)?.enumerate_for_export(context)?;
    file.write_chain(&listed)?;
    Ok(listed.diagnostics.into_iter().map(Diagnostic::Model).collect())
}
