//! Population models, with the checks that a simulation of one has missed no metastable set.

use std::sync::Arc;

use qsd_core::Stop;
use qsd_load::{Document, Listed, ModelDiagnostic, StateSpace, UnknownName};
use qsd_models::{DifferentiationVariable, EncodedPopulation, ModelError, Population, Singularity};
use qsd_rl::AutoregressiveNetwork;
use qsd_sa::{FlemingViotOptions, FlemingViotRun};

use crate::answer::Answer;
use crate::context::Context;
use crate::diagnostic::SolveDiagnostic;
use crate::enumeration::{EnumeratedModel, EnumerationRequest};
use crate::error::Error;
use crate::model::Model;
use crate::model_kind::{Differentiator, ModelKind, Parameter, Simulator};
use crate::options::SolveOptions;
use crate::ranges::RangeSearch;
use crate::solvers::network::{NetworkSetup, create_weight_stream, train_network};
use crate::solvers::particles::{build_marginal_answer, build_particle_options, run_particles};

/// A run from a distant start first gets the main run's transitions divided by this. It gets all of
/// them if it is then still distant, has not mixed, and the mean drift does not lead it back.
const SHORT_CHECK_DIVISOR: u64 = 10;

#[derive(Clone)]
pub(crate) struct PopulationModel {
    pub(crate) population: Population,
    /// The source of the model, for errors that only enumeration or simulation reveals.
    pub(crate) document: Option<Document>,
}

impl PopulationModel {
    fn locate_error(&self, error: ModelError) -> Error {
        match &self.document {
            Some(document) => document.locate_model_error(error).into(),
            None => error.into(),
        }
    }

    fn has_distant_attractor(&self, run: &FlemingViotRun, answer: &Answer) -> bool {
        let max_observed_values: Vec<i32> = answer
            .iter_marginals()
            .map(|(_, marginal)| marginal.values.last().copied().unwrap_or(0))
            .collect();
        let means = run.estimate.collect_means();
        self.population.has_distant_attractor(
            &means,
            &run.estimate.collect_variances(),
            &max_observed_values,
        )
    }

    /// Simulates `distant`, which starts far from `main_run`. Returns a diagnostic if it stays
    /// elsewhere, and does not clearly decay faster.
    fn check_distant_start(
        &self,
        distant: &Population,
        main_run: &FlemingViotRun,
        main_options: FlemingViotOptions,
        context: &Context,
    ) -> Result<Option<SolveDiagnostic>, Error> {
        let expected = &main_run.estimate;
        for divisor in [SHORT_CHECK_DIVISOR, 1] {
            let transitions = (main_run.transition_count / divisor).max(1);
            let seed = !main_options.seed;
            let options = FlemingViotOptions {
                transitions,
                max_transitions: Some(transitions),
                seed,
                ..main_options
            };
            let check =
                match run_particles(distant, options, context, |error| self.locate_error(error)) {
                    Err(Error::TooStiff) => break,
                    result => result?,
                };
            let Some(index) = expected.find_differing_variable(&check.estimate) else {
                break;
            };
            if check.stop != Stop::BudgetExhausted && divisor == SHORT_CHECK_DIVISOR {
                if distant
                    .is_drift_returning(&expected.collect_means(), &expected.collect_variances())
                {
                    break;
                }
                continue;
            }
            let [min_distant_rate, _] = check.estimate.decay_rate.interval();
            let [_, max_main_rate] = expected.decay_rate.interval();
            if min_distant_rate > max_main_rate {
                break;
            }
            let variable = self.population.get_variable_names()[index].clone();
            let mean = check.estimate.variables[index].mean.value;
            return Ok(Some(SolveDiagnostic::DistantMetastableSet { variable, mean }));
        }
        Ok(None)
    }
}

impl ModelKind for PopulationModel {
    fn get_variable_names(&self) -> Vec<String> {
        self.population.get_variable_names().to_vec()
    }

    fn enumerate_states(
        self: Arc<Self>,
        request: &EnumerationRequest,
    ) -> Result<EnumeratedModel, Error> {
        RangeSearch::new(&self.population, &|error| self.locate_error(error), request)
            .enumerate_states()
    }

    fn get_simulator(&self) -> Option<&dyn Simulator> {
        Some(self)
    }

    fn train_network(&self, options: &SolveOptions, context: &Context) -> Result<Answer, Error> {
        let encoded = EncodedPopulation::new(self.population.clone())?;
        let network =
            AutoregressiveNetwork::new(encoded.get_bit_count(), &mut create_weight_stream(options));
        let mut setup = NetworkSetup {
            network: network.expect("the encoding checked the number of bits"),
            space: StateSpace::Population(Box::new(encoded.clone())),
            states: None,
        };
        let mut diagnostics = Vec::new();
        if let Some(listed) = Model::new(self.clone()).enumerate_if_small(options, context)? {
            let states = listed.names.get_variables().expect("a population has variables");
            let encode_state = |state| {
                encoded.encode_state(states.get_values(state)).expect("the state is in range")
            };
            let codes = (0..listed.chain.states()).map(encode_state).collect();
            setup.states = Some((listed.names, codes));
            diagnostics = listed.diagnostics;
        }
        let mut answer =
            train_network(&encoded, setup, options, context, |error| self.locate_error(error))?;
        answer.prepend_diagnostics(diagnostics);
        Ok(answer)
    }

    fn get_parameters(&self) -> Vec<Parameter> {
        self.population.iter_parameters().map(|(name, value)| Parameter::new(name, value)).collect()
    }

    fn with_parameter(&self, name: &str, value: f64) -> Result<Arc<dyn ModelKind>, Error> {
        let iter_names = || self.population.iter_parameters().map(|(name, _)| name);
        let index = iter_names().position(|known| known == name);
        let index = index.ok_or_else(|| UnknownName::new("parameter", name, iter_names()))?;
        let population = self
            .population
            .with_parameter(index, value)
            .map_err(|error| self.locate_error(error))?;
        Ok(Arc::new(PopulationModel { population, document: self.document.clone() }))
    }

    fn get_differentiator(&self) -> Option<&dyn Differentiator> {
        Some(self)
    }
}

impl Simulator for PopulationModel {
    fn run_simulation(&self, options: &SolveOptions, context: &Context) -> Result<Answer, Error> {
        let population = &self.population;
        let particle_options =
            build_particle_options(population.get_variable_names().len(), options, context);
        let run =
            run_particles(population, particle_options, context, |error| self.locate_error(error))?;
        let mut answer = build_marginal_answer(population, &run);
        answer.prepend_diagnostics([ModelDiagnostic::PopulationSimulated]);
        if !answer.converged() {
            return Ok(answer);
        }
        if self.has_distant_attractor(&run, &answer) {
            answer.mark_not_converged(SolveDiagnostic::DistantAttractor);
            return Ok(answer);
        }
        let check_context = Context { progress: None, ..*context };
        for distant in
            population.build_distant_starts().map_err(|error| self.locate_error(error))?
        {
            if let Some(cause) =
                self.check_distant_start(&distant, &run, particle_options, &check_context)?
            {
                answer.mark_not_converged(cause);
                break;
            }
        }
        Ok(answer)
    }
}

impl Differentiator for PopulationModel {
    fn differentiate_weights(
        &self,
        variable: DifferentiationVariable,
        listed: &Listed,
    ) -> Result<Vec<f64>, Singularity> {
        let states = listed.names.get_variables().expect("a population has variables");
        self.population.differentiate_weights(variable, states, &listed.chain)
    }

    fn get_transition_names(&self) -> Vec<String> {
        self.population
            .get_definition()
            .transitions
            .iter()
            .map(|transition| transition.name.clone())
            .collect()
    }

    fn find_structural_step(&self, index: usize, listed: &Listed) -> Option<f64> {
        let states = listed.names.get_variables().expect("a population has variables");
        self.population.find_difference_step(index, states)
    }
}

impl From<Population> for Model {
    fn from(population: Population) -> Model {
        Model::new(PopulationModel { population, document: None })
    }
}
