//! Builds an experiment from TOML through the public builders, and adds source spans to their
//! errors.

use std::num::NonZeroU32;
use std::ops::Range;
use std::path::{Path, PathBuf};

use qsd::{
    Context, Document, Error, LoadError, LoadOptions, Method, MethodName, Model, ModelTable,
    Sequence, SolveOptions,
};
use qsd_core::Work;
use qsd_report::{FrontEnd, format_error};
use qsd_rl::BetaEstimator;
use toml::Spanned;

use crate::case::Case;
use crate::config::{CaseTable, Config, ConfigSource, Count, MethodTable, create_key};
use crate::error::ExperimentError;
use crate::experiment::Experiment;
use crate::method::{BenchmarkMethod, NO_LIMIT};

/// The maximum of `batch` and of `beta.draws`. A larger value is assumed to be a typing error.
const MAX_BATCH_SIZE: u32 = 1 << 20;

impl Experiment {
    /// Reads and validates the configuration file at `path`.
    ///
    /// # Errors
    /// If the file cannot be read, and those of [`new`](Self::new).
    pub fn from_file(path: &Path) -> Result<Experiment, Error> {
        Experiment::new(&Document::from_file(path)?)
    }

    /// Validates the configuration in `document`, and enumerates its models.
    ///
    /// # Errors
    /// If a key or a model is invalid. The error shows its location in `document`.
    pub fn new(document: &Document) -> Result<Experiment, Error> {
        let mut config: Config = document.parse_toml()?;
        let mut loader = ConfigLoader { document, model_paths: Vec::new() };
        let experiment = loader.load_settings(&config)?;
        let mut experiment = loader.load_cases(experiment, &mut config)?;
        let path = document.get_path().to_owned();
        experiment.source = Some(ConfigSource { config, path, model_paths: loader.model_paths });
        Ok(experiment)
    }
}

/// Converts the tables of one document.
struct ConfigLoader<'a> {
    document: &'a Document,
    /// The files that were read for the models so far.
    model_paths: Vec<PathBuf>,
}

impl ConfigLoader<'_> {
    /// Converts the error in `result`, if any, to one that shows `span`.
    fn attach_span<T>(
        &self,
        result: Result<T, ExperimentError>,
        span: impl Into<Option<Range<usize>>>,
    ) -> Result<T, Error> {
        result.map_err(|error| self.document.create_span_error(span, error).into())
    }

    /// Returns an experiment with the top-level settings of `config` and no cases.
    fn load_settings(&self, config: &Config) -> Result<Experiment, Error> {
        let mut experiment = match &config.name {
            Some(name) => self.attach_span(Experiment::from_name(name.get_ref()), name.span())?,
            None => {
                let file_stem = self.document.get_path().file_stem().unwrap_or_default();
                self.attach_span(Experiment::from_name(file_stem.to_string_lossy()), None)?
            }
        };
        if let Some(title) = &config.title {
            experiment = experiment.with_title(title);
        }
        if let Some(seed) = config.seed {
            experiment = experiment.with_seed(seed);
        }
        if let Some(key) = &config.seeds {
            experiment =
                self.attach_span(experiment.with_seed_count(*key.get_ref()), key.span())?;
        }
        if let Some(key) = &config.points_per_decade {
            let result = experiment.with_points_per_decade(*key.get_ref());
            experiment = self.attach_span(result, key.span())?;
        }
        if let Some(key) = &config.thresholds {
            let result = experiment.with_thresholds(key.get_ref().clone());
            experiment = self.attach_span(result, key.span())?;
        }
        Ok(experiment)
    }

    /// Adds the cases of `config` to `experiment`, and fills in the defaults of their methods.
    fn load_cases(
        &mut self,
        mut experiment: Experiment,
        config: &mut Config,
    ) -> Result<Experiment, Error> {
        match (&config.model, &mut config.methods, &mut config.cases) {
            (Some(model), Some(methods), None) => {
                let case = self.load_case(model, config.theta.as_ref(), methods)?;
                self.attach_span(experiment.with_case(case), None)
            }
            (None, None, Some(tables)) if config.theta.is_none() && !tables.is_empty() => {
                for table in tables {
                    let CaseTable { name, theta, model, methods } = table.get_mut();
                    let case = self.load_case(model, theta.as_ref(), methods)?.with_name(&*name);
                    experiment = self.attach_span(experiment.with_case(case), table.span())?;
                }
                Ok(experiment)
            }
            _ => Err(self
                .document
                .create_span_error(
                    None,
                    "an experiment needs [model] and [[methods]], or else [[cases]] that each have \
                 their own",
                )
                .into()),
        }
    }

    /// Returns an unnamed case, and fills in the defaults of `method_tables`.
    fn load_case(
        &mut self,
        model: &Spanned<ModelTable>,
        theta: Option<&Sequence>,
        method_tables: &mut [Spanned<MethodTable>],
    ) -> Result<Case, Error> {
        // The methods' settings are checked first, because enumerating the model may be slow.
        let mut methods = Vec::new();
        for table in method_tables.iter_mut() {
            methods.push(self.load_method(table.get_mut())?);
        }
        let mut case = self.load_model(model).map_err(|error| match error {
            Error::Load(LoadError::Document { .. }) => error,
            _ => self
                .document
                .create_span_error(model.span(), format_error(&error, FrontEnd::Library))
                .into(),
        })?;
        if let Some(theta) = theta {
            let values = theta.evaluate_values(case.get_chain().states(), self.document)?;
            case = self.attach_span(case.with_theta(values), None)?;
        }
        for (method, table) in methods.into_iter().zip(method_tables) {
            case = self.attach_span(case.with_method(method), table.get_ref().method.span())?;
        }
        Ok(case)
    }

    /// Enumerates the model in `table`, and records the files that it reads.
    fn load_model(&mut self, table: &Spanned<ModelTable>) -> Result<Case, Error> {
        let options = LoadOptions::default();
        let model =
            Model::from_table(table.get_ref(), self.document, Some(table.span()), &options)?;
        self.model_paths.extend_from_slice(model.get_input_paths());
        Case::from_listed(model.into_listed(&SolveOptions::default(), &Context::default())?)
    }

    /// Returns the method in `table`, and fills in the defaults of the keys that `table` omits.
    fn load_method(&self, table: &mut MethodTable) -> Result<BenchmarkMethod, Error> {
        let merger = SettingsMerger { document: self.document, name: *table.method.get_ref() };
        let builtin = merger.merge_table(table)?;
        self.validate_batch_sizes(table)?;
        let get_limit = |key: &Option<Spanned<Count>>| {
            key.as_ref().map_or(NO_LIMIT, |count| u64::from(*count.get_ref()))
        };
        let budget = Work {
            iterations: get_limit(&table.iterations),
            transitions: get_limit(&table.transitions),
        };
        let mut method = BenchmarkMethod::from_builtin(builtin).with_budget(budget);
        method.label = table.label.get_or_insert(method.label).clone();
        method.published_seconds = table.published_seconds;
        let span = table.iterations.as_ref().map_or(table.method.span(), Spanned::span);
        self.attach_span(method.validate_budget(), span)?;
        Ok(method)
    }

    /// Checks `batch` and `beta.draws` against [`MAX_BATCH_SIZE`].
    fn validate_batch_sizes(&self, table: &MethodTable) -> Result<(), Error> {
        let validate_size = |key_name: &str, size: NonZeroU32, span: Range<usize>| {
            if size.get() <= MAX_BATCH_SIZE {
                return Ok(());
            }
            let message = format!("{key_name} must be at most {MAX_BATCH_SIZE}, got {size}");
            Err(self.document.create_span_error(span, message))
        };
        if let Some(batch) = &table.batch {
            validate_size("batch", *batch.get_ref(), batch.span())?;
        }
        if let Some(beta) = &table.beta
            && let BetaEstimator::Draws(draw_count) = beta.get_ref()
        {
            validate_size("beta.draws", *draw_count, beta.span())?;
        }
        Ok(())
    }
}

/// Merges the keys of a method's table with the default settings of the method `name`.
struct SettingsMerger<'a> {
    document: &'a Document,
    name: MethodName,
}

impl SettingsMerger<'_> {
    /// Returns the method with the settings in `table`, which receives the defaults of the others.
    fn merge_table(&self, table: &mut MethodTable) -> Result<Method, Error> {
        let mut method = Method::from(self.name);
        self.merge_key("step", &mut table.step, method.get_step_mut())?;
        let setting = method.get_max_tour_steps_mut();
        self.merge_key("max_tour_steps", &mut table.max_tour_steps, setting)?;

        let mut options = method.get_actor_critic_mut();
        let setting = options.as_mut().map(|options| &mut options.actor_step);
        self.merge_key("actor_step", &mut table.actor_step, setting)?;
        let setting = options.as_mut().map(|options| &mut options.critic_step);
        self.merge_key("critic_step", &mut table.critic_step, setting)?;
        let setting = options.as_mut().map(|options| &mut options.reward_step);
        self.merge_key("reward_step", &mut table.reward_step, setting)?;
        let setting = options.as_mut().map(|options| &mut options.batch);
        self.merge_key("batch", &mut table.batch, setting)?;
        let setting = options.as_mut().map(|options| &mut options.beta);
        self.merge_key("beta", &mut table.beta, setting)?;
        let setting = options.as_mut().map(|options| &mut options.source);
        self.merge_key("source", &mut table.source, setting)?;
        Ok(method)
    }

    /// Copies `key` to `setting` if the key is present, and `setting` to `key` otherwise. `setting`
    /// is `None` if the method does not have it.
    fn merge_key<Key: Copy + From<Setting>, Setting: Copy + From<Key>>(
        &self,
        key_name: &str,
        key: &mut Option<Spanned<Key>>,
        setting: Option<&mut Setting>,
    ) -> Result<(), Error> {
        match (&key, setting) {
            (Some(value), Some(setting)) => *setting = Setting::from(*value.get_ref()),
            (Some(value), None) => {
                let method_name = self.name.as_str();
                let message =
                    format!("the method `{method_name}` has no such setting as `{key_name}`");
                return Err(self.document.create_span_error(value.span(), message).into());
            }
            (None, Some(default)) => *key = create_key(Key::from(*default)),
            (None, None) => {}
        }
        Ok(())
    }
}
