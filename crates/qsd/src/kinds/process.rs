//! The caller's own simulator as a model.

use qsd_core::Process;

use crate::answer::Answer;
use crate::context::Context;
use crate::error::Error;
use crate::model::Model;
use crate::model_kind::{ModelKind, Simulator};
use crate::options::SolveOptions;
use crate::solvers::particles::simulate_process;

struct ProcessModel<P>(P);

impl<P: Process<Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send> ModelKind
    for ProcessModel<P>
{
    fn get_variable_names(&self) -> Vec<String> {
        self.0.variables()
    }

    fn get_simulator(&self) -> Option<&dyn Simulator> {
        Some(self)
    }
}

impl<P: Process<Error: Into<Box<dyn std::error::Error + Send + Sync>>>> Simulator
    for ProcessModel<P>
{
    fn run_simulation(&self, options: &SolveOptions, context: &Context) -> Result<Answer, Error> {
        simulate_process(&self.0, options, context, |error| Error::Process(error.into()))
    }
}

impl Model {
    /// Returns a model that is solved by simulating `process` with Fleming–Viot particles.
    pub fn from_process<P>(process: P) -> Model
    where
        P: Process<Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + 'static,
    {
        Model::new(ProcessModel(process))
    }
}
