//! Quasi-stationary distributions by simulation.
//!
//! | method | input | output |
//! |---|---|---|
//! | [`FlemingViot`] | any [`Process`](qsd_core::Process); no state enumeration | moments and the decay rate, with standard errors |
//! | [`FlemingViotEstimator`] | a [`Chain`](qsd_core::Chain) | the QSD, from a given number of particles |
//! | [`Tours`] | a [`Chain`](qsd_core::Chain) | the QSD, by stochastic approximation |
//!
//! The last two implement [`Estimator`](qsd_core::Estimator). The example `compare_estimators`
//! measures their errors at equal cost, and `own_simulator` implements a process.
//!
//! A *tour* is a path from a sample of the current estimate to absorption. [`Tours`] updates the
//! estimate from each tour's occupation times, by one of three [`Rule`]s.
//!
//! ```
//! use qsd_core::{Chain, Estimator, Time, Work, ndarray::array, stream};
//! use qsd_sa::{TourOptions, Tours};
//!
//! // Two states that swap at rate 1; the first is absorbed at rate 1.5. The QSD is (1/3, 2/3).
//! let chain = Chain::from_moves(Time::Continuous, [(0, 1, 1.0), (1, 0, 1.0)], vec![1.5, 0.0])?;
//! let mut tours = Tours::new(&chain, array![0.5, 0.5].view(), TourOptions::default(), stream(1, 0))?;
//! tours.advance(Work::transitions(100_000))?;
//! assert!((tours.estimate()[0] * 3.0 - 1.0).abs() < 0.02);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod fleming_viot;
mod particle_estimator;
mod sampler;
mod tours;

pub use fleming_viot::{
    DecayRate, Estimate, FlemingViot, FlemingViotOptions, FlemingViotRun, Measurement,
    VariableEstimate,
};
pub use particle_estimator::{FlemingViotEstimator, ParticleOptions, ParticleSetupError};
pub use tours::{Rule, TourOptions, Tours};
