//! Compares a new estimator with the built-in methods on a lightly loaded queue.
//!
//! The vanilla method restarts each tour from the occupation measure of all earlier tours. Where
//! absorption is fast, it forgets its initial distribution slowly. Does it help to give tour `n`
//! the weight `n^p`, so that recent tours count for more?
//!
//! ```sh
//! cargo run --release -p qsd-bench --example own_estimator [OUTPUT_DIRECTORY]
//! ```

use std::error::Error;
use std::path::PathBuf;

use qsd_bench::qsd_core::ndarray::Array1;
use qsd_bench::qsd_core::{
    Chain, ChainError, DivergenceError, Estimator, Kernel, Random, SetupError, SumTree, Time,
    TransitionSampler, Work,
};
use qsd_bench::{BenchmarkMethod, Case, Experiment, MethodName, RunSetup};

const CAPACITY: usize = 20;
/// The ratio of the arrival probability to the departure probability.
const LOAD: f64 = 0.4;
const TRANSITION_BUDGET: u64 = 3_000_000;

/// A walk that restarts from its own occupation measure, in which tour `n` has weight `n^exponent`.
struct WeightedOccupation {
    exponent: f64,
    sampler: TransitionSampler,
    uniformization_rate: f64,
    /// The weighted visit count of each state.
    occupation: SumTree,
    /// The weight of a visit in the current tour.
    visit_weight: f64,
    state: usize,
    work: Work,
    random: Random,
}

impl WeightedOccupation {
    fn new(mut setup: RunSetup, exponent: f64) -> Result<WeightedOccupation, SetupError> {
        // A continuous-time chain has the same QSD as its uniformization.
        let kernel = Kernel::new(setup.chain);
        let occupation = SumTree::new(setup.compute_initial_distribution()?.iter().copied());
        Ok(WeightedOccupation {
            exponent,
            sampler: TransitionSampler::new(kernel.get_matrix(), kernel.get_exits()),
            uniformization_rate: kernel.get_uniformization_rate(),
            state: occupation.sample_index(&mut setup.random),
            occupation,
            visit_weight: 1.0,
            work: Work::default(),
            random: setup.random,
        })
    }

    /// Counts the tour that was just absorbed, and starts the next one.
    fn start_next_tour(&mut self) {
        self.work.iterations += 1;
        self.visit_weight = ((self.work.iterations + 1) as f64).powf(self.exponent);
        self.state = self.occupation.sample_index(&mut self.random);
    }
}

impl Estimator for WeightedOccupation {
    fn advance(&mut self, limit: Work) -> Result<(), DivergenceError> {
        while !self.work.has_reached(limit) {
            let weight = self.occupation.get_weights()[self.state] + self.visit_weight;
            self.occupation.set_weight(self.state, weight);
            self.work.transitions += 1;
            match self.sampler.sample_next_state(self.state, &mut self.random) {
                Some(next_state) => self.state = next_state,
                None => self.start_next_tour(),
            }
        }
        Ok(())
    }

    fn get_work(&self) -> Work {
        self.work
    }

    fn get_simulated_time(&self) -> f64 {
        self.work.transitions as f64 / self.uniformization_rate
    }

    fn estimate(&self) -> Array1<f64> {
        Array1::from(self.occupation.get_weights().to_vec()) / self.occupation.get_total()
    }
}

/// Returns a queue that is absorbed when it empties. State `i` has `i + 1` customers.
fn build_queue() -> Result<Chain, ChainError> {
    let arrival_probability = LOAD / (1.0 + LOAD);
    let departure_probability = 1.0 / (1.0 + LOAD);
    let mut transitions = Vec::new();
    for state in 1..CAPACITY {
        transitions.push((state - 1, state, arrival_probability));
        transitions.push((state, state - 1, departure_probability));
    }
    let mut exits = vec![0.0; CAPACITY];
    exits[0] = departure_probability;
    Chain::from_moves(Time::Discrete, transitions, exits)
}

fn main() -> Result<(), Box<dyn Error>> {
    let output_directory = std::env::args_os().nth(1).map_or("results".into(), PathBuf::from);
    let budget = Work::transitions(TRANSITION_BUDGET);

    let mut case = Case::from_chain(build_queue()?)?;
    for name in [MethodName::Vanilla, MethodName::Polyak] {
        case = case.with_method(BenchmarkMethod::from_builtin(name).with_budget(budget))?;
    }
    let create_estimator = |setup: RunSetup| WeightedOccupation::new(setup, 2.0);
    let own_method = BenchmarkMethod::from_estimator("weighted, p = 2", create_estimator);
    case = case.with_method(own_method.with_budget(budget))?;

    let experiment = Experiment::from_name("own-estimator")?
        .with_title(format!("Queue of capacity {CAPACITY}, load {LOAD}"))
        .with_seed_count(16)?
        .with_thresholds([0.05, 0.02, 0.01])?
        .with_case(case)?;
    let (outcome, directory) = experiment.run_and_save(&output_directory, &|_| {})?;
    outcome.write_report(&mut std::io::stdout())?;
    println!("Wrote the figure, report.md and curves.csv in {}", directory.display());
    Ok(())
}
