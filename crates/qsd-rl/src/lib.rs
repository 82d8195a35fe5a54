//! Quasi-stationary distributions by reinforcement learning.
//!
//! [`ActorCritic`] is Algorithm 1 of Z. Cai, L. Lin and X. Zhou, "Learn Quasi-Stationary
//! Distributions of Finite State Markov Chain", Entropy 24(1):133, 2022. It trains a [`Softmax`]
//! table by policy gradient, with a temporal-difference [`Critic`](qsd_core::Critic).
//!
//! ```
//! use qsd_core::{Estimator, Work, ndarray::array, stream};
//! use qsd_rl::{ActorCritic, ActorCriticOptions};
//!
//! // The QSD of the loopy chain is uniform.
//! let chain = qsd_models::loopy(0.5)?;
//! let theta = array![-1.0, 1.0];
//! let mut learner = ActorCritic::new(&chain, theta.view(), ActorCriticOptions::default(), stream(1, 0))?;
//! learner.advance(Work::iterations(5000))?;
//! assert!(learner.estimate().iter().all(|p| (3.0 * p - 1.0).abs() < 0.1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The actor-critic stalls on slowly mixing chains. The natural actor has the same objective and
//! better conditioning:
//!
//! | task | entry point |
//! |---|---|
//! | solve an enumerated chain to a tolerance | [`solve_by_natural_actor`] |
//! | control its iterations | [`NaturalActor`], [`Twins`] |
//! | train a [`Family`] on a chain too large to enumerate | [`PolicyGradient`], [`AutoregressiveNetwork`] |
//! | validate a trained family | [`SampleStatistics`], [`Moments::is_consistent_with`] |

mod actor_critic;
mod autoregressive;
mod exp;
mod family;
mod logits;
mod natural_actor;
mod natural_solver;
mod policy_gradient;
mod simd;
mod softmax;
mod twins;
mod validation;

pub use actor_critic::{ActorCritic, ActorCriticOptions, BetaEstimator, SourceSampling};
pub use autoregressive::{Activations, AutoregressiveNetwork};
pub use family::Family;
pub use natural_actor::NaturalActor;
pub use natural_solver::{
    NaturalActorOptions, NaturalActorResult, NonConvergenceCause, solve_by_natural_actor,
};
pub use policy_gradient::{PolicyGradient, PolicyGradientOptions};
pub use softmax::Softmax;
pub use twins::{ConvergenceCheck, Twins};
pub use validation::{
    Moments, ReferenceMoments, SampleMean, SampleStatistics, compute_normalized_probabilities,
};
