//! The methods, and the one place where a method's settings become an estimator.

use std::num::{NonZeroU32, NonZeroU64};

use ndarray::{Array1, ArrayView1};
use qsd_core::{Chain, Estimator, Random, SetupError, StepSchedule};
use qsd_exact::Solver;
use qsd_rl::{ActorCritic, ActorCriticOptions, NaturalActor, Softmax};
use qsd_sa::{Rule, TourOptions, Tours};
use serde::{Deserialize, Serialize};

use crate::error::Error;

/// The paper's step size for the projection and Polyak methods is `n` to the minus this power.
const TOUR_STEP_POWER: f64 = 0.95;
/// An actor-critic update passes over all the states, so a batch has a sample for this many of
/// them.
const STATES_PER_BATCH_SAMPLE: usize = 16;

/// A method's name, as every front end and configuration file spells it.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "see the variants of `Method`")]
pub enum MethodName {
    Auto,
    Direct,
    Iterative,
    Power,
    Vanilla,
    Projection,
    Polyak,
    ActorCritic,
    NaturalActor,
    FlemingViot,
}

impl MethodName {
    /// Returns the name's spelling.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// The family of distributions that a learner trains.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FamilyName {
    /// One parameter for each state.
    Table,
    /// A masked autoregressive network.
    Autoregressive,
}

/// A method with its settings. It is serialized as its name, which implies the default settings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "MethodName", into = "MethodName")]
#[non_exhaustive]
pub enum Method {
    /// The exact solver.
    Exact(Solver),
    /// The lazy power method.
    Power,
    /// The vanilla, projection or Polyak method.
    Tours(TourOptions),
    /// Algorithm 1 of Cai, Lin and Zhou.
    ActorCritic(ActorCriticOptions),
    /// The natural actor on a table. Only an experiment uses any step size but 1.
    NaturalActor(StepSchedule),
    /// The natural actor on an autoregressive network.
    Autoregressive,
    /// The Fleming–Viot particle method.
    FlemingViot,
}

impl From<MethodName> for Method {
    /// Returns the method with its default settings.
    fn from(name: MethodName) -> Method {
        let steps = StepSchedule::new(1.0, TOUR_STEP_POWER, 0.0).expect("the schedule is valid");
        let create_tours = |rule| Method::Tours(TourOptions { rule, ..TourOptions::default() });
        match name {
            MethodName::Auto => Method::Exact(Solver::Auto),
            MethodName::Direct => Method::Exact(Solver::Direct),
            MethodName::Iterative => Method::Exact(Solver::Iterative),
            MethodName::Power => Method::Power,
            MethodName::Vanilla => create_tours(Rule::Vanilla),
            MethodName::Projection => create_tours(Rule::Projection(steps)),
            MethodName::Polyak => create_tours(Rule::Polyak(steps)),
            MethodName::ActorCritic => Method::ActorCritic(ActorCriticOptions::default()),
            MethodName::NaturalActor => Method::NaturalActor(StepSchedule::ONE),
            MethodName::FlemingViot => Method::FlemingViot,
        }
    }
}

impl From<Method> for MethodName {
    fn from(method: Method) -> MethodName {
        method.get_name()
    }
}

impl Method {
    /// Returns this method applied to `family`. With a family, `auto` is the natural actor.
    ///
    /// # Errors
    /// [`Error::InapplicableFamily`] if the method cannot train it.
    pub fn with_family(self, family: FamilyName) -> Result<Method, Error> {
        match (self.get_name(), family) {
            (MethodName::ActorCritic, FamilyName::Table) => Ok(self),
            (MethodName::Auto | MethodName::NaturalActor, FamilyName::Table) => {
                Ok(MethodName::NaturalActor.into())
            }
            (MethodName::Auto | MethodName::NaturalActor, FamilyName::Autoregressive) => {
                Ok(Method::Autoregressive)
            }
            (name, _) => {
                Err(Error::InapplicableFamily { method: name.into(), family: family.into() })
            }
        }
    }

    /// Returns the method's name.
    pub fn get_name(&self) -> MethodName {
        match self {
            Method::Exact(Solver::Auto) => MethodName::Auto,
            Method::Exact(Solver::Direct) => MethodName::Direct,
            Method::Exact(Solver::Iterative) => MethodName::Iterative,
            Method::Power => MethodName::Power,
            Method::Tours(options) => match options.rule {
                Rule::Vanilla => MethodName::Vanilla,
                Rule::Projection(_) => MethodName::Projection,
                Rule::Polyak(_) => MethodName::Polyak,
            },
            Method::ActorCritic(_) => MethodName::ActorCritic,
            Method::NaturalActor(_) | Method::Autoregressive => MethodName::NaturalActor,
            Method::FlemingViot => MethodName::FlemingViot,
        }
    }

    /// Returns whether [`create_estimator`](Self::create_estimator) returns one.
    pub fn is_sampler(&self) -> bool {
        matches!(self, Method::Tours(_) | Method::ActorCritic(_) | Method::NaturalActor(_))
    }

    /// Returns the step schedule of a projection method or of the natural actor.
    pub fn get_step_mut(&mut self) -> Option<&mut StepSchedule> {
        match self {
            Method::Tours(TourOptions {
                rule: Rule::Projection(step) | Rule::Polyak(step),
                ..
            })
            | Method::NaturalActor(step) => Some(step),
            _ => None,
        }
    }

    /// Returns a tour method's limit on the length of a tour.
    pub fn get_max_tour_steps_mut(&mut self) -> Option<&mut NonZeroU64> {
        if let Method::Tours(options) = self { Some(&mut options.max_tour_steps) } else { None }
    }

    /// Returns the actor-critic's settings.
    pub fn get_actor_critic_mut(&mut self) -> Option<&mut ActorCriticOptions> {
        if let Method::ActorCritic(options) = self { Some(options) } else { None }
    }

    /// Returns this method with the actor-critic's default batch size scaled to `state_count`.
    pub(crate) fn with_scaled_batch(mut self, state_count: usize) -> Method {
        if let Method::ActorCritic(options) = &mut self
            && options.batch == ActorCriticOptions::default().batch
            && let Some(batch) = NonZeroU32::new((state_count / STATES_PER_BATCH_SAMPLE) as u32)
        {
            options.batch = options.batch.max(batch);
        }
        self
    }

    /// Returns an estimator that starts from `softmax(theta, 0)`; `None` unless the method is a
    /// sampler.
    pub fn create_estimator(
        &self,
        chain: &Chain,
        theta: ArrayView1<f64>,
        random: Random,
    ) -> Option<Result<Box<dyn Estimator + Send>, SetupError>> {
        match *self {
            Method::Tours(options) => Some(Softmax::new(theta).and_then(|softmax| {
                let start = Array1::from(softmax.get_probabilities().to_vec());
                Tours::new(chain, start.view(), options, random).map(box_estimator)
            })),
            Method::ActorCritic(options) => {
                Some(ActorCritic::new(chain, theta, options, random).map(box_estimator))
            }
            Method::NaturalActor(step) => {
                Some(NaturalActor::new(chain, theta, step, random).map(box_estimator))
            }
            _ => None,
        }
    }
}

fn box_estimator(estimator: impl Estimator + Send + 'static) -> Box<dyn Estimator + Send> {
    Box::new(estimator)
}
