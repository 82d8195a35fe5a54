//! Chains that are simulated event by event, without enumerating their states.

use rand::RngExt;
use rand_distr::Exp1;

use crate::random::Random;
use crate::time::Time;

/// Whether a trajectory survives an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The trajectory is in a surviving state.
    Survives,
    /// The trajectory was absorbed, and its state is unspecified.
    Absorbed,
}

/// A simulator of an absorbing Markov chain.
///
/// The caller tracks time: it samples each waiting time from [`rate`](Self::rate), and then calls
/// [`step`](Self::step). An event may leave the state unchanged, so a simulator can use rejection
/// sampling. `qsd_sa::FlemingViot` has an example.
pub trait Process: Sync {
    /// The Markov state.
    type State: Clone + Send + Sync;
    /// An error detected during simulation, or [`Infallible`](std::convert::Infallible).
    type Error: Send;

    /// Returns whether time is discrete or continuous.
    fn time(&self) -> Time;

    /// Returns the names of the variables that [`observe`](Self::observe) writes.
    fn variables(&self) -> Vec<String>;

    /// Samples an initial state, which must be a surviving state.
    ///
    /// # Errors
    /// Returns the simulator's error if it cannot create the state.
    fn start(&self, random: &mut Random) -> Result<Self::State, Self::Error>;

    /// Returns the total event rate in `state`; in discrete time, the probability of an event at
    /// the next step.
    fn rate(&self, state: &Self::State) -> f64;

    /// Samples the next event and applies it to `state`.
    ///
    /// # Errors
    /// Returns the simulator's error if the event or the resulting state is invalid.
    fn step(&self, state: &mut Self::State, random: &mut Random) -> Result<Fate, Self::Error>;

    /// Writes the value of each variable in `state` to `values`.
    fn observe(&self, state: &Self::State, values: &mut [f64]);

    /// Returns the memory size of one state in bytes, which limits the number of particles.
    fn get_state_bytes(&self) -> usize {
        size_of::<Self::State>()
    }
}

/// Simulates `state` for `duration` or until absorption, decrementing `remaining_events` at each
/// event. Returns `None` if an event is due when `remaining_events` is 0.
///
/// In discrete time `duration` is extended by one step with probability 1/2, which preserves the
/// QSD and removes periodicity.
///
/// # Errors
/// Returns the error of [`Process::step`].
#[inline(always)]
pub fn simulate_for_duration<P: Process>(
    process: &P,
    state: &mut P::State,
    duration: f64,
    remaining_events: &mut u64,
    random: &mut Random,
) -> Result<Option<Fate>, P::Error> {
    let is_discrete = process.time() == Time::Discrete;
    let has_extra_step = is_discrete && random.random();
    let mut remaining_time = duration + f64::from(u8::from(has_extra_step));
    loop {
        remaining_time -= sample_waiting_time(process.rate(state), is_discrete, random);
        if remaining_time < 0.0 {
            return Ok(Some(Fate::Survives));
        } else if *remaining_events == 0 {
            return Ok(None);
        }
        *remaining_events -= 1;
        if process.step(state, random)? == Fate::Absorbed {
            return Ok(Some(Fate::Absorbed));
        }
    }
}

/// Samples the time to the next event: exponential with `rate` in continuous time, and geometric
/// with success probability `rate` in discrete time.
#[inline(always)]
fn sample_waiting_time(rate: f64, is_discrete: bool, random: &mut Random) -> f64 {
    if !is_discrete {
        random.sample::<f64, _>(Exp1) / rate
    } else if rate >= 1.0 {
        1.0
    } else {
        1.0 + (random.sample::<f64, _>(Exp1) / -(-rate).ln_1p()).floor()
    }
}
