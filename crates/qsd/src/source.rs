//! What a sweep builds the model of each point from.

use std::path::{Path, PathBuf};

use qsd_io::{Graph, ReadErrorKind};
use qsd_load::{Document, LoadOptions, ModelTable};
use serde_json::{Value, json};

use crate::context::Context;
use crate::error::Error;
use crate::loading::{ModelInput, build_model, is_toml_file, load_graph, read_graph};
use crate::model::Model;

type ModelBuilder<'a> = dyn Fn(&LoadOptions, &Context) -> Result<Model, Error> + Sync + 'a;

/// A model with parameters.
pub struct ModelSource<'a> {
    builder: Box<ModelBuilder<'a>>,
    /// What distinguishes it from every other model in a stored sweep, where that is known.
    pub(crate) identity: Option<Value>,
    input_paths: Vec<PathBuf>,
}

impl<'a> ModelSource<'a> {
    /// Returns the source of a TOML model or of the contact process on a graph. A file's comments
    /// and layout may change between the runs of a sweep, and nothing else.
    ///
    /// # Errors
    /// If `input` cannot be read, or is a matrix, which has no parameters.
    pub fn from_input(input: ModelInput, context: &Context) -> Result<ModelSource<'a>, Error> {
        let no_parameters = Error::InapplicableOption {
            option: "vary",
            target: "a matrix, which has no parameters",
        };
        match input {
            ModelInput::File(path) if is_toml_file(&path) => {
                ModelSource::from_toml_file(&path, context)
            }
            ModelInput::File(path) => match std::fs::metadata(&path) {
                Ok(_) => Err(no_parameters),
                Err(error) => Err(Error::from_read_error(&path, ReadErrorKind::Io(error))),
            },
            ModelInput::Matrix(_) => Err(no_parameters),
            ModelInput::Graph(graph) => Ok(ModelSource {
                identity: Some(json!({ "graph": format_checksum(&graph) })),
                builder: Box::new(move |options, _| load_graph(&graph, options)),
                input_paths: Vec::new(),
            }),
        }
    }

    fn from_toml_file(path: &Path, context: &Context) -> Result<ModelSource<'a>, Error> {
        let document = Document::from_file(path)?;
        let table = ModelTable::from_document(&document)?;
        let edge_path = table.get_edge_path(&document);
        let graph = edge_path.as_ref().map(|path| read_graph(path, context)).transpose()?;
        let content: toml::Table = document.parse_toml()?;
        Ok(ModelSource {
            identity: Some(
                json!({ "file": content, "graph": graph.as_ref().map(format_checksum) }),
            ),
            input_paths: edge_path.into_iter().chain([path.to_owned()]).collect(),
            builder: Box::new(move |options, context| {
                build_model(
                    table.resolve_model(&document, None, options)?,
                    &document,
                    graph.as_ref(),
                    context,
                )
            }),
        })
    }

    /// Returns the source that calls `build` at each point, whose values are the last of the
    /// options' `set`. Nothing identifies a function, so its sweep cannot be stored for resumption.
    pub fn from_fn(
        build: impl Fn(&LoadOptions) -> Result<Model, Error> + Sync + 'a,
    ) -> ModelSource<'a> {
        ModelSource {
            builder: Box::new(move |options, _| build(options)),
            identity: None,
            input_paths: Vec::new(),
        }
    }

    /// Returns every file that was read for this source.
    pub fn get_input_paths(&self) -> &[PathBuf] {
        &self.input_paths
    }

    pub(crate) fn build_model(
        &self,
        options: &LoadOptions,
        context: &Context,
    ) -> Result<Model, Error> {
        (self.builder)(options, context)
    }
}

impl From<Model> for ModelSource<'_> {
    /// Returns the source that applies each point's values by [`Model::with_parameter`].
    fn from(base: Model) -> Self {
        ModelSource::from_fn(move |options| {
            if options.start.is_some() {
                return Err(Error::InapplicableOption {
                    option: "start",
                    target: "a model that is already built",
                });
            }
            let mut model = base.clone();
            model.absorbing_labels.extend_from_slice(&options.absorbing);
            for (name, value) in &options.set {
                model = model.with_parameter(name, value.to_number(name)?)?;
            }
            Ok(model)
        })
    }
}

fn format_checksum(graph: &Graph) -> String {
    let mut hasher = crc32fast::Hasher::new();
    for &(first, second) in &graph.edges {
        hasher.update([first, second].map(u32::to_le_bytes).as_flattened());
    }
    format!(
        "{} nodes, {} edges, CRC-32 {:08x}",
        graph.node_count,
        graph.edges.len(),
        hasher.finalize()
    )
}
