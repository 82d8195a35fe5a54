//! The TOML form of a model: a whole model file, or the `[model]` table of an experiment.

mod built_in;
mod population;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use qsd_core::Time;
use qsd_io::{Entries, Orientation, ReadOptions, Repair};
use qsd_models::Population;
use serde::{Deserialize, Serialize};
use toml::{Spanned, Value};

use self::built_in::{ContactTable, LoopyTable, QueueTable};
use self::population::{PopulationTables, SpannedMap, TransitionTable, VariableTable};
use crate::definition::{ModelDefinition, ResolvedModel};
use crate::document::{Document, format_value};
use crate::error::LoadError;
use crate::options::LoadOptions;
use crate::overrides::Overrides;

/// One of: a population model, a built-in model, or a file with the options for reading it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelTable {
    // `#[serde(flatten)]` loses spans, so the keys of every kind of model are listed here.
    file: Option<PathBuf>,
    entries: Option<Entries>,
    from: Option<Orientation>,
    repair: Option<Repair>,
    sheet: Option<String>,
    column_map: Option<BTreeMap<String, String>>,
    filter: Option<BTreeMap<String, Value>>,
    absorbing: Option<Vec<String>>,
    set: Option<BTreeMap<String, Value>>,

    time: Option<Time>,
    absorbed_when: Option<Spanned<Value>>,
    parameters: Option<SpannedMap<Spanned<Value>>>,
    variables: Option<SpannedMap<VariableTable>>,
    transitions: Option<Vec<Spanned<TransitionTable>>>,

    loopy: Option<Spanned<LoopyTable>>,
    queue: Option<Spanned<QueueTable>>,
    contact: Option<Spanned<ContactTable>>,
}

impl ModelTable {
    /// Returns the table that refers to the model file at `path`.
    pub fn from_file(path: &Path) -> ModelTable {
        ModelTable { file: Some(path.to_owned()), ..ModelTable::default() }
    }

    /// Parses a whole model file.
    ///
    /// # Errors
    /// [`LoadError::Document`] if it is malformed, or refers to another model file.
    pub fn from_document(document: &Document) -> Result<ModelTable, LoadError> {
        let table: ModelTable = document.parse_toml()?;
        if table.file.is_some() {
            let message = "`file` belongs in an experiment's model; give the file itself";
            return Err(document.create_span_error(None, message));
        }
        Ok(table)
    }

    /// Returns whether serializing this table loses nothing: it depends on no other file, and not
    /// on the order of its keys.
    pub fn is_self_contained(&self) -> bool {
        self.loopy.is_some() || self.queue.is_some()
    }

    /// Returns the path of a contact process's edge file.
    pub fn get_edge_path(&self, document: &Document) -> Option<PathBuf> {
        self.contact.as_ref()?.get_ref().get_edge_path(document)
    }

    /// Applies `options` to the table. `span` is its span in `document`, unless it is all of it.
    ///
    /// # Errors
    /// If the table does not define exactly one valid model, or an option does not apply to it.
    pub fn resolve_model(
        &self,
        document: &Document,
        span: Option<Range<usize>>,
        options: &LoadOptions,
    ) -> Result<ResolvedModel, LoadError> {
        self.check_single_kind(document, span.clone())?;
        let mut options = self.merge_options(options);
        let read_options = self.build_read_options();
        if let Some(file) = &self.file {
            options.read = read_options;
            let definition = ModelDefinition::File(document.resolve_path(file));
            return Ok(ResolvedModel { definition, span, options });
        }
        if let Some(option) = read_options.find_set_option().or(options.read.find_set_option()) {
            return Err(LoadError::InapplicableOption { option, target: "a TOML model" });
        }

        let mut overrides = Overrides::new(&options.set);
        let (definition, span) = if let Some(table) = &self.loopy {
            (table.get_ref().build_definition(&mut overrides)?, Some(table.span()))
        } else if let Some(table) = &self.queue {
            let definition =
                table.get_ref().build_definition(document, table.span(), &mut overrides)?;
            (definition, Some(table.span()))
        } else if let Some(table) = &self.contact {
            let definition =
                table.get_ref().build_definition(document, table.span(), &mut overrides)?;
            (definition, Some(table.span()))
        } else {
            let population = self.build_population(document, span.clone(), &options)?;
            let definition = ModelDefinition::Population(Box::new(population));
            return Ok(ResolvedModel { definition, span, options });
        };
        overrides.check_all_used()?;
        Ok(ResolvedModel { definition, span, options })
    }

    fn check_single_kind(
        &self,
        document: &Document,
        span: Option<Range<usize>>,
    ) -> Result<(), LoadError> {
        let is_population = self.time.is_some()
            || self.absorbed_when.is_some()
            || self.parameters.is_some()
            || self.variables.is_some()
            || self.transitions.is_some();
        let is_kind_present = [
            is_population,
            self.loopy.is_some(),
            self.queue.is_some(),
            self.contact.is_some(),
            self.file.is_some(),
        ];
        if is_kind_present.iter().filter(|&&is_present| is_present).count() == 1 {
            return Ok(());
        }
        let file_choice = if span.is_some() { ", or a `file`" } else { "" };
        let message = format!(
            "a model needs exactly one of: [variables] with [[transitions]], [loopy], [queue], \
             [contact]{file_choice}"
        );
        Err(document.create_span_error(span, message))
    }

    /// Returns `options` with the table's `absorbing` and `set`. The caller's overrides come last,
    /// and so take precedence.
    fn merge_options(&self, options: &LoadOptions) -> LoadOptions {
        let mut merged = options.clone();
        merged.absorbing.extend(self.absorbing.iter().flatten().cloned());
        let overrides = self.set.iter().flatten();
        merged.set.splice(
            0..0,
            overrides.map(|(name, value)| (name.clone(), format_value(value).into())),
        );
        merged
    }

    fn build_read_options(&self) -> ReadOptions {
        let filters = self.filter.iter().flatten();
        ReadOptions {
            entries: self.entries,
            from: self.from,
            repair: self.repair,
            sheet: self.sheet.clone(),
            column_map: self.column_map.clone().into_iter().flatten().collect(),
            filters: filters.map(|(header, value)| (header.clone(), format_value(value))).collect(),
        }
    }

    fn build_population(
        &self,
        document: &Document,
        span: Option<Range<usize>>,
        options: &LoadOptions,
    ) -> Result<Population, LoadError> {
        let create_missing_error = |key: &str| {
            document.create_span_error(span.clone(), format!("a population model needs `{key}`"))
        };
        let tables = PopulationTables {
            document,
            time: self.time.ok_or_else(|| create_missing_error("time"))?,
            parameters: self.parameters.as_ref(),
            variables: self
                .variables
                .as_ref()
                .ok_or_else(|| create_missing_error("[variables]"))?,
            transitions: self
                .transitions
                .as_ref()
                .ok_or_else(|| create_missing_error("[[transitions]]"))?,
            absorbed_when: self
                .absorbed_when
                .as_ref()
                .ok_or_else(|| create_missing_error("absorbed_when"))?,
        };
        let mut overrides = Overrides::new(&options.set);
        let definition = tables.build_definition(&mut overrides)?;
        overrides.check_all_used()?;
        let locate_error = |error| document.locate_model_error(error);
        let population = Population::new(&definition).map_err(locate_error)?;
        match &options.start {
            Some(label) => population.with_start_label(label).map_err(locate_error),
            None => Ok(population),
        }
    }
}
