//! The Fleming–Viot method: particles follow the process, and an absorbed one copies a survivor.
//!
//! Independent groups of particles run in parallel, and the variance between them gives the
//! standard errors. The classical method has two biases, and both are corrected:
//!
//! - **Initial state.** The run consists of stages of increasing length, and only the last is
//!   reported. It has mixed once its time blocks are nearly uncorrelated and its halves agree.
//! - **Finite particle count.** A group of `M` particles has a bias of order `1/M`. Weighting it by
//!   the product of its survival fractions over the last few blocks gives an unbiased estimate of
//!   the unconditioned distribution, so the bias decreases exponentially with the block duration.
//!
//! Like any simulation, it does not detect a metastable set that no particle has visited.

mod estimate;
mod group;
mod planning;
mod stage;
mod statistics;

use qsd_core::{Process, RunCallbacks, Stop, stream};
use rayon::prelude::*;

pub use self::estimate::{DecayRate, Estimate, Measurement, VariableEstimate};
use self::group::{BlockStatus, Group};
use self::planning::StagePlanner;
use self::stage::{BLOCKS_PER_STAGE, LAG_BLOCKS, MEASURED_BLOCKS, Stage};

/// The number of independent groups, and the number for states above [`LARGE_STATE_BYTES`].
const GROUP_COUNT: u64 = 16;
const LARGE_STATE_GROUP_COUNT: u64 = 8;
/// The state size above which fewer groups are used, to limit the memory.
const LARGE_STATE_BYTES: usize = 1 << 16;
/// The default of `max_transitions`, unless [`MAX_TRANSITIONS_PER_STATE_BYTE`] allows more.
const DEFAULT_MAX_TRANSITIONS: f64 = 4e9;
/// The default of `max_transitions` for each byte of a state: larger states take longer to mix.
const MAX_TRANSITIONS_PER_STATE_BYTE: f64 = 4000.0;
/// A group may simulate at least this many transitions in a block, whatever the budget.
const MIN_BLOCK_TRANSITION_LIMIT: f64 = 1e6;
/// Stages that are expected to end before this many transitions run on the calling thread.
const MIN_PARALLEL_TRANSITIONS: f64 = 1e5;
/// With this many measured blocks, the current stage replaces the previous stage's estimate.
const MIN_PARTIAL_STAGE_BLOCKS: usize = MEASURED_BLOCKS * 3 / 4;
/// The cost of one particle's tick, in transitions.
const TICK_COST: f64 = 2.0;
/// No stage is run whose blocks last this long, because the simulated time would overflow.
const MAX_BLOCK_DURATION: f64 = 1e300;

/// The options of [`FlemingViot`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlemingViotOptions {
    /// The approximate number of transitions to simulate, if the particles mix within it. The
    /// default is `1e8`.
    pub transitions: u64,
    /// The approximate limit on the transitions if the particles do not mix. The default is `4e9`,
    /// or 4000 for each byte of a state if that is more.
    pub max_transitions: Option<u64>,
    /// The random seed; group `g` uses `stream(seed, g)`.
    pub seed: u64,
    /// Particles are added only while they fit in this many bytes. The default is 256 MiB.
    pub max_memory_bytes: usize,
    /// The number of leading variables whose marginal distribution is estimated, with their values
    /// rounded to integers. The default is 0.
    pub marginal_count: usize,
}

impl Default for FlemingViotOptions {
    fn default() -> FlemingViotOptions {
        FlemingViotOptions {
            transitions: 100_000_000,
            max_transitions: None,
            seed: qsd_core::DEFAULT_SEED,
            max_memory_bytes: 256 << 20,
            marginal_count: 0,
        }
    }
}

/// The result of [`FlemingViot::run_with_callbacks`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FlemingViotRun {
    /// The final estimate.
    pub estimate: Estimate,
    /// [`Stop::Interrupted`] if the run was cancelled; otherwise [`Stop::BudgetExhausted`] if the
    /// particles mixed, and [`Stop::NotConverged`] if they did not.
    pub stop: Stop,
    /// The number of simulated transitions.
    pub transition_count: u64,
    /// The simulated time, summed over the particles.
    pub simulated_time: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum RunStatus {
    Running,
    Finished,
}

/// The Fleming–Viot method on a [`Process`]. The caller owns the loop, and no result depends on
/// the number of threads.
///
/// With a user-defined process:
///
/// ```
#[doc = include_str!("../examples/own_simulator.rs")]
/// ```
#[derive(Debug)]
pub struct FlemingViot<'a, P: Process> {
    process: &'a P,
    options: FlemingViotOptions,
    groups: Vec<Group<P::State>>,
    status: RunStatus,
    stage: Stage,
    /// The number of completed blocks in the current stage.
    block_count: usize,
    /// The transition count at which the current stage began.
    stage_start: u64,
    /// The transition count at which the current stage is expected to end.
    expected_stage_end: f64,
    /// The fraction of the previous stage's cost that went to transitions, and not to ticks.
    transition_cost_fraction: f64,
    /// The estimate from the last complete stage.
    previous_estimate: Option<Estimate>,
}

impl<'a, P: Process> FlemingViot<'a, P> {
    /// Creates a run whose particles begin at samples of [`Process::start`].
    ///
    /// # Errors
    /// Returns the error of [`Process::start`].
    pub fn new(process: &'a P, options: FlemingViotOptions) -> Result<Self, P::Error> {
        let has_large_states = process.get_state_bytes() > LARGE_STATE_BYTES;
        let group_count = if has_large_states { LARGE_STATE_GROUP_COUNT } else { GROUP_COUNT };
        let groups = (0..group_count)
            .map(|group_index| Group::new(process, stream(options.seed, group_index)))
            .collect::<Result<Vec<_>, _>>()?;
        let mut centers = vec![0.0; process.variables().len()];
        process.observe(&groups[0].particles[0], &mut centers);
        let rates =
            groups.iter().flat_map(|group| &group.particles).map(|state| process.rate(state));
        let stage =
            Stage::from_initial_rates(process.time(), rates, centers, options.marginal_count);
        Ok(FlemingViot {
            process,
            options,
            groups,
            status: RunStatus::Running,
            stage,
            block_count: 0,
            stage_start: 0,
            expected_stage_end: 0.0,
            transition_cost_fraction: 1.0,
            previous_estimate: None,
        })
    }

    /// Simulates one time block, which is at most about a twentieth of the whole run. Returns
    /// `false` once the run has finished.
    ///
    /// # Errors
    /// Returns the first error of the process.
    pub fn advance(&mut self) -> Result<bool, P::Error> {
        if self.status == RunStatus::Running {
            self.status = match self.simulate_block()? {
                BlockStatus::Completed => self.finish_block(),
                BlockStatus::LimitExceeded => RunStatus::Finished,
            };
        }
        Ok(self.status == RunStatus::Running)
    }

    /// Runs until the budget is exhausted, and returns the final [`estimate`](Self::estimate).
    ///
    /// # Errors
    /// Returns the first error of the process.
    pub fn run(self) -> Result<Option<Estimate>, P::Error> {
        Ok(self.run_with_callbacks(RunCallbacks::default())?.map(|run| run.estimate))
    }

    /// Runs until the budget is exhausted or `callbacks.is_cancelled` returns `true`.
    ///
    /// Both callbacks are called between blocks; `report_progress` receives the value of
    /// [`get_progress`](Self::get_progress). Cancellation takes effect once an estimate exists.
    /// Returns `None` if the first stage exceeded the transition limit, which happens when the
    /// rates increase by many orders of magnitude from those of the initial state.
    ///
    /// # Errors
    /// Returns the first error of the process.
    pub fn run_with_callbacks(
        mut self,
        callbacks: RunCallbacks,
    ) -> Result<Option<FlemingViotRun>, P::Error> {
        let mut was_interrupted = false;
        while !was_interrupted && self.advance()? {
            (callbacks.report_progress)(self.get_progress());
            was_interrupted = (callbacks.is_cancelled)() && self.estimate().is_some();
        }
        let Some(estimate) = self.estimate() else {
            return Ok(None);
        };
        let stop = if was_interrupted {
            Stop::Interrupted
        } else if estimate.is_mixed {
            Stop::BudgetExhausted
        } else {
            Stop::NotConverged
        };
        Ok(Some(FlemingViotRun {
            estimate,
            stop,
            transition_count: self.get_transition_count(),
            simulated_time: self.get_simulated_time(),
        }))
    }

    /// Returns the current estimate, or `None` during the first few hundred transitions. Its
    /// standard errors are valid only if [`Estimate::is_mixed`] is `true`.
    pub fn estimate(&self) -> Option<Estimate> {
        // The mixing test compares two halves, so it needs an even number of blocks.
        let measured_count = self.block_count.saturating_sub(LAG_BLOCKS) / 2 * 2;
        if measured_count >= MIN_PARTIAL_STAGE_BLOCKS {
            Some(statistics::compute_estimate(&self.groups, &self.stage, measured_count))
        } else {
            self.previous_estimate.clone()
        }
    }

    /// Returns the number of simulated transitions.
    pub fn get_transition_count(&self) -> u64 {
        self.groups.iter().map(|group| group.transition_count).sum()
    }

    /// Returns the simulated time, summed over the particles.
    pub fn get_simulated_time(&self) -> f64 {
        self.groups.iter().map(|group| group.simulated_time).sum()
    }

    /// Returns the completed fraction of the currently planned work, from 0 to 1.
    pub fn get_progress(&self) -> f64 {
        let planned_count = self.get_transition_budget().max(self.expected_stage_end);
        (self.get_transition_count() as f64 / planned_count).min(1.0)
    }

    /// Returns the number of transitions to simulate if the particles mix.
    fn get_transition_budget(&self) -> f64 {
        let budget = self.options.transitions as f64;
        match self.options.max_transitions {
            Some(limit) => budget.min(limit as f64),
            // Without an explicit limit, the cost of the ticks is deducted from the budget.
            None => budget * self.transition_cost_fraction,
        }
    }

    /// Returns the number of transitions to simulate if the particles do not mix.
    fn get_transition_limit(&self) -> f64 {
        match self.options.max_transitions {
            Some(limit) => limit as f64,
            None => (MAX_TRANSITIONS_PER_STATE_BYTE * self.process.get_state_bytes() as f64)
                .max(DEFAULT_MAX_TRANSITIONS)
                .max(self.get_transition_budget()),
        }
    }

    /// Simulates the next block in every group.
    fn simulate_block(&mut self) -> Result<BlockStatus, P::Error> {
        // The rates can increase sharply within a block, which must not exceed the whole limit.
        let group_limit = self.get_transition_limit() / self.groups.len() as f64;
        let max_transitions = group_limit.max(MIN_BLOCK_TRANSITION_LIMIT) as u64;
        let simulate_group = |group: &mut Group<P::State>| {
            if self.block_count == 0 {
                group.start_stage(&self.stage);
            }
            group.simulate_block(self.process, &self.stage, max_transitions)
        };
        let group_results: Vec<_> = if self.expected_stage_end < MIN_PARALLEL_TRANSITIONS {
            self.groups.iter_mut().map(simulate_group).collect()
        } else {
            self.groups.par_iter_mut().with_max_len(1).map(simulate_group).collect()
        };
        let mut status = BlockStatus::Completed;
        for group_result in group_results {
            if group_result? == BlockStatus::LimitExceeded {
                status = BlockStatus::LimitExceeded;
            }
        }
        Ok(status)
    }

    /// Counts a completed block, and starts the next stage if it was the last of this stage.
    fn finish_block(&mut self) -> RunStatus {
        self.block_count += 1;
        if self.block_count == BLOCKS_PER_STAGE {
            let estimate = statistics::compute_estimate(&self.groups, &self.stage, MEASURED_BLOCKS);
            let status = self.start_next_stage(&estimate);
            self.previous_estimate = Some(estimate);
            self.block_count = 0;
            return status;
        }
        let is_limit_reached = self.get_transition_count() as f64 >= self.get_transition_limit();
        if is_limit_reached && self.previous_estimate.is_some() {
            RunStatus::Finished
        } else {
            RunStatus::Running
        }
    }

    /// Replaces the stage that gave `estimate`, unless the remaining budget cannot improve on it.
    fn start_next_stage(&mut self, estimate: &Estimate) -> RunStatus {
        let transition_count = self.get_transition_count() as f64;
        let stage_cost = (transition_count - self.stage_start as f64).max(1.0);
        let path_count =
            self.groups.len() as f64 * self.stage.particle_count as f64 * BLOCKS_PER_STAGE as f64;
        let transitions_per_path = stage_cost / path_count;
        self.transition_cost_fraction = transitions_per_path
            / (transitions_per_path + TICK_COST * self.stage.ticks_per_block as f64);

        let max_transition_count = if estimate.is_mixed {
            self.get_transition_budget()
        } else {
            self.get_transition_limit()
        };
        let state_bytes = self.process.get_state_bytes();
        let group_bytes = self.options.max_memory_bytes / self.groups.len();
        let planner = StagePlanner {
            previous_stage: &self.stage,
            estimate,
            transitions_per_path,
            max_cost_ratio: (max_transition_count - transition_count) / stage_cost,
            max_particle_count: group_bytes / state_bytes.max(1),
            state_bytes,
        };
        let Some(plan) = planner.plan_stage() else {
            return RunStatus::Finished;
        };
        let block_duration = self.stage.get_block_duration() * plan.growth.duration;
        self.stage = plan.stage;
        self.stage_start = transition_count as u64;
        self.expected_stage_end =
            transition_count + stage_cost * plan.growth.duration * plan.growth.particles;
        if block_duration < MAX_BLOCK_DURATION { RunStatus::Running } else { RunStatus::Finished }
    }
}
