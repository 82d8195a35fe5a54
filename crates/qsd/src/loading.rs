//! From a file, a TOML table or data in memory to a [`Model`].

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use qsd_io::{Graph, LabelledChain};
use qsd_load::{
    Document, GraphDefinition, LoadError, LoadOptions, ModelDefinition, ModelTable, ResolvedModel,
};

use crate::context::Context;
use crate::error::Error;
use crate::kinds::chain::ChainModel;
use crate::kinds::contact::ContactModel;
use crate::kinds::population::PopulationModel;
use crate::model::Model;
use crate::model_kind::ModelKind;

/// The queue's loads, chain and variable.
const QUEUE_BYTES_PER_STATE: f64 = 80.0;
/// A lattice site's row offset and state, and its two neighbours along each axis.
const LATTICE_BYTES_PER_SITE: usize = 9;
const LATTICE_BYTES_PER_AXIS: usize = 8;

/// A model as a front end receives it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ModelInput {
    /// A TOML model, or a matrix file in any of the formats of [`qsd_io`].
    File(PathBuf),
    /// A matrix that [`qsd_io`] has read.
    Matrix(Box<LabelledChain>),
    /// The contact process on a graph. The options must set `infection`, the rate for each infected
    /// neighbour, and may set `recovery`.
    Graph(Graph),
}

impl ModelInput {
    /// Returns the path, if the input is a file.
    pub fn get_path(&self) -> Option<&Path> {
        if let ModelInput::File(path) = self { Some(path) } else { None }
    }

    /// Loads the model.
    ///
    /// # Errors
    /// If the input or an option is invalid, or the model exceeds the memory limit.
    pub fn load_model(self, options: &LoadOptions, context: &Context) -> Result<Model, Error> {
        match self {
            ModelInput::File(path) => load_file(&path, options, context),
            ModelInput::Matrix(matrix) => load_matrix(*matrix, options),
            ModelInput::Graph(graph) => load_graph(&graph, options),
        }
    }
}

impl Model {
    /// Reads a TOML model, or a matrix file in any of the formats of [`qsd_io`].
    ///
    /// # Errors
    /// Those of [`ModelInput::load_model`].
    pub fn load(path: &Path, options: &LoadOptions) -> Result<Model, Error> {
        load_file(path, options, &Context::default())
    }

    /// Returns the model that the `text` of a TOML file defines.
    ///
    /// # Errors
    /// Those of [`ModelInput::load_model`].
    pub fn from_toml(text: &str, options: &LoadOptions) -> Result<Model, Error> {
        load_document(&Document::new("model.toml", text), options, &Context::default())
    }

    /// Returns the model that `table`, at `span` in a larger `document`, defines.
    ///
    /// # Errors
    /// Those of [`ModelInput::load_model`].
    pub fn from_table(
        table: &ModelTable,
        document: &Document,
        span: Option<Range<usize>>,
        options: &LoadOptions,
    ) -> Result<Model, Error> {
        build_model(
            table.resolve_model(document, span, options)?,
            document,
            None,
            &Context::default(),
        )
    }
}

pub(crate) fn is_toml_file(path: &Path) -> bool {
    qsd_io::get_extension(path) == "toml"
}

fn create_model(kind: impl ModelKind + 'static, options: &LoadOptions) -> Model {
    Model { absorbing_labels: options.absorbing.clone(), ..Model::new(kind) }
}

fn load_file(path: &Path, options: &LoadOptions, context: &Context) -> Result<Model, Error> {
    let start_time = Instant::now();
    let mut model = if is_toml_file(path) {
        load_document(&Document::from_file(path)?, options, context)?
    } else {
        context.check_file_size(path)?;
        let matrix = qsd_io::read(path, &options.read)
            .map_err(|source| Error::from_read_error(path, source))?;
        load_matrix(matrix, options)?
    };
    model.input_paths.push(path.to_owned());
    model.load_seconds = start_time.elapsed().as_secs_f64();
    Ok(model)
}

fn load_document(
    document: &Document,
    options: &LoadOptions,
    context: &Context,
) -> Result<Model, Error> {
    let resolved = ModelTable::from_document(document)?.resolve_model(document, None, options)?;
    build_model(resolved, document, None, context)
}

fn load_matrix(matrix: LabelledChain, options: &LoadOptions) -> Result<Model, Error> {
    if !options.set.is_empty() {
        return Err(LoadError::InapplicableOption { option: "set", target: "a matrix file" }.into());
    }
    let kind = ChainModel::from_listed(matrix.into()).with_start_label(options.start.as_deref())?;
    Ok(create_model(kind, options))
}

pub(crate) fn load_graph(graph: &Graph, options: &LoadOptions) -> Result<Model, Error> {
    let kind = ContactModel::from_graph(graph, qsd_load::resolve_contact_rates(options)?)?;
    Ok(create_model(kind.with_start_label(options.start.as_deref())?, options))
}

pub(crate) fn read_graph(path: &Path, context: &Context) -> Result<Graph, Error> {
    context.check_file_size(path)?;
    qsd_io::read_graph(path).map_err(|source| Error::from_read_error(path, source))
}

/// Builds a model that `document` defines. `graph` is the content of its edge file, if already
/// read.
pub(crate) fn build_model(
    resolved: ResolvedModel,
    document: &Document,
    graph: Option<&Graph>,
    context: &Context,
) -> Result<Model, Error> {
    let ResolvedModel { definition, span, options } = resolved;
    let start_label = options.start.as_deref();
    let locate_error = |error| document.create_span_error(span.clone(), error);
    match definition {
        ModelDefinition::File(path) => load_file(&path, &options, context),
        ModelDefinition::Population(population) => {
            let kind =
                PopulationModel { population: *population, document: Some(document.clone()) };
            Ok(create_model(kind, &options))
        }
        ModelDefinition::Loopy { epsilon } => {
            let kind = ChainModel::from_loopy(epsilon).map_err(locate_error)?;
            Ok(create_model(kind.with_start_label(start_label)?, &options))
        }
        ModelDefinition::Queue { state_count, loads } => {
            let required_bytes = QUEUE_BYTES_PER_STATE * state_count as f64;
            context.check_memory(required_bytes, || format!("a queue of {state_count} states"))?;
            let kind = ChainModel::from_queue(loads.evaluate_values(state_count, document)?)
                .map_err(|error| document.create_span_error(loads.get_span(), error))?;
            Ok(create_model(kind.with_start_label(start_label)?, &options))
        }
        ModelDefinition::Contact { graph: GraphDefinition::Lattice(side_lengths), rates } => {
            context
                .check_memory(estimate_lattice_bytes(&side_lengths), || "the lattice".to_owned())?;
            let kind = ContactModel::from_lattice(&side_lengths, rates).map_err(locate_error)?;
            Ok(create_model(kind.with_start_label(start_label)?, &options))
        }
        ModelDefinition::Contact { graph: GraphDefinition::EdgeFile(path), rates } => {
            let kind = match graph {
                Some(graph) => ContactModel::from_graph(graph, rates),
                None => ContactModel::from_graph(&read_graph(&path, context)?, rates),
            };
            let kind = kind.map_err(locate_error)?.with_start_label(start_label)?;
            Ok(Model { input_paths: vec![path], ..create_model(kind, &options) })
        }
    }
}

fn estimate_lattice_bytes(side_lengths: &[usize]) -> f64 {
    let site_count: f64 = side_lengths.iter().map(|&length| length as f64).product();
    let bytes_per_site = LATTICE_BYTES_PER_SITE + LATTICE_BYTES_PER_AXIS * side_lengths.len();
    // A larger lattice is refused with a more specific error when it is built.
    site_count.min(qsd_models::MAX_SITES as f64) * bytes_per_site as f64
}
