//! Tests of `sweep` as a library call: its request, its typed result and its limits.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use qsd::qsd_core::rand::RngExt;
use qsd::qsd_core::{Fate, Process, Random};
use qsd::{
    Context, Error, Method, MethodName, Model, ModelSource, ParameterValue, PointStatus,
    SolveOptions, Stop, Sweep, SweepOptions, Time, sweep, sweep_with_context,
};

/// The size that [`BranchingProcess`] declares for a state.
const STATE_BYTES: usize = 1 << 14;

/// Two independent birth–death chains, each with `N + 1` states, and a constant absorption rate.
const LATTICE_MODEL: &str = r#"
    time = "continuous"
    absorbed_when = "absorbed == 1"
    parameters = { N = 10, exit = 0.5 }
    variables.x = { start = 0, max = "N" }
    variables.y = { start = 0, max = "N" }
    variables.absorbed = { start = 0, max = 1 }
    transitions = [
        { change = { x = 1 }, rate = "0.02 * (N - x)" },
        { change = { x = -1 }, rate = "x" },
        { change = { y = 1 }, rate = "0.02 * (N - y)" },
        { change = { y = -1 }, rate = "y" },
        { change = { absorbed = 1 }, rate = "exit" },
    ]
"#;

/// A subcritical branching process with death rate 1, whose decay rate is `1 - birth_rate`.
struct BranchingProcess {
    birth_rate: f64,
    /// Each state holds a clone of this, so its reference count counts the states in memory.
    state_token: Arc<()>,
    peak_state_count: Arc<AtomicUsize>,
}

#[derive(Clone)]
struct BranchingState {
    size: u32,
    token: Arc<()>,
}

impl Process for BranchingProcess {
    type State = BranchingState;
    type Error = Infallible;

    fn time(&self) -> Time {
        Time::Continuous
    }

    fn variables(&self) -> Vec<String> {
        vec!["size".to_owned()]
    }

    fn start(&self, _: &mut Random) -> Result<BranchingState, Infallible> {
        Ok(BranchingState { size: 1, token: self.state_token.clone() })
    }

    fn rate(&self, state: &BranchingState) -> f64 {
        (self.birth_rate + 1.0) * f64::from(state.size)
    }

    fn step(&self, state: &mut BranchingState, random: &mut Random) -> Result<Fate, Infallible> {
        let is_birth = random.random_bool(self.birth_rate / (self.birth_rate + 1.0));
        state.size = if is_birth { state.size + 1 } else { state.size - 1 };
        Ok(if state.size == 0 { Fate::Absorbed } else { Fate::Survives })
    }

    fn observe(&self, state: &BranchingState, values: &mut [f64]) {
        self.peak_state_count.fetch_max(Arc::strong_count(&state.token), Ordering::Relaxed);
        values[0] = f64::from(state.size);
    }

    fn get_state_bytes(&self) -> usize {
        STATE_BYTES
    }
}

fn create_options(parameter: &str, method: Method, transitions: u64) -> SweepOptions {
    let solve = SolveOptions { method, transitions: Some(transitions), ..SolveOptions::default() };
    SweepOptions { vary: vec![parameter.parse().unwrap()], solve, ..SweepOptions::default() }
}

fn create_lattice_source() -> ModelSource<'static> {
    ModelSource::from_fn(|options| Model::from_toml(LATTICE_MODEL, options))
}

fn run_sweep(
    source: &ModelSource,
    options: &SweepOptions,
    thread_count: usize,
    memory_limit: u64,
) -> Sweep {
    let context = Context { memory_limit: Some(memory_limit), ..Context::default() };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
    pool.install(|| sweep_with_context(source, options, &context)).unwrap()
}

/// Returns a Fleming–Viot sweep of the branching process, and the peak bytes of all its states.
fn sweep_branching_process(thread_count: usize, memory_limit: u64) -> (Sweep, u64) {
    let state_token = Arc::new(());
    let peak_state_count = Arc::new(AtomicUsize::new(0));
    let source = ModelSource::from_fn(|options| {
        let [(_, ParameterValue::Number(birth_rate))] = options.set[..] else {
            panic!("expected one numeric override, got {:?}", options.set);
        };
        Ok(Model::from_process(BranchingProcess {
            birth_rate,
            state_token: state_token.clone(),
            peak_state_count: peak_state_count.clone(),
        }))
    });
    let options = create_options("birth_rate=0.1,0.2,0.3", Method::FlemingViot, 1_000_000);
    let sweep = run_sweep(&source, &options, thread_count, memory_limit);
    (sweep, (peak_state_count.load(Ordering::Relaxed) * STATE_BYTES) as u64)
}

#[test]
fn particles_stay_within_memory_limit_at_any_thread_count() {
    let memory_limit = 1 << 25;
    let (_, unlimited_bytes) = sweep_branching_process(1, u64::MAX);
    assert!(
        unlimited_bytes > memory_limit,
        "the limit must bind, but the peak is {unlimited_bytes}"
    );

    let (serial, serial_bytes) = sweep_branching_process(1, memory_limit);
    let (parallel, parallel_bytes) = sweep_branching_process(3, memory_limit);
    assert!(serial_bytes <= memory_limit, "{serial_bytes}");
    assert!(parallel_bytes <= memory_limit, "{parallel_bytes}");
    assert_eq!(parallel.points, serial.points);
    for (index, point) in serial.points.iter().enumerate() {
        let expected = 1.0 - serial.grid.get_value(index, 0);
        let decay_rate = 10f64.powf(point.log10_decay_rate.unwrap());
        assert!((decay_rate / expected - 1.0).abs() < 0.03, "{decay_rate} against {expected}");
    }
}

#[test]
fn simulated_population_does_not_depend_on_thread_count() {
    let source = create_lattice_source();
    let options = create_options("N=100,150,200", Method::FlemingViot, 500_000);
    for memory_limit in [1 << 24, 1 << 32] {
        let serial = run_sweep(&source, &options, 1, memory_limit);
        assert_eq!(serial.stop, Stop::Converged, "{:?}", serial.points);
        assert_eq!(run_sweep(&source, &options, 3, memory_limit).points, serial.points);
    }
}

#[test]
fn simulation_omits_labels_that_exceed_memory_limit() {
    let load_options =
        qsd::LoadOptions { set: vec![("N".to_owned(), 320.0.into())], ..Default::default() };
    let model = Model::from_toml(LATTICE_MODEL, &load_options).unwrap();
    let options = SolveOptions {
        method: Method::FlemingViot,
        transitions: Some(100_000),
        ..SolveOptions::default()
    };
    for (memory_limit, expects_labels) in [(1 << 24, false), (1 << 32, true)] {
        let context = Context { memory_limit: Some(memory_limit), ..Context::default() };
        let answer = qsd::solve_with_context(model.clone(), &options, &context).unwrap();
        assert_eq!(answer.names.is_some(), expects_labels, "{memory_limit}");
    }
}

#[test]
fn failed_point_keeps_its_typed_error() {
    let options = create_options("exit=0,0.25", MethodName::Auto.into(), 1);
    let result = sweep(&create_lattice_source(), &options).unwrap();
    assert_eq!(result.stop, Stop::NotConverged);
    assert!(matches!(*result.errors[&0], Error::NoExit), "{:?}", result.errors);
    assert!(matches!(result.points[0].status, PointStatus::Failed(_)));
    assert_eq!(result.points[1].status, PointStatus::Ok);
    assert!((result.points[1].log10_decay_rate.unwrap() / 0.25f64.log10() - 1.0).abs() < 1e-10);
}

#[test]
fn interruption_leaves_remaining_points_pending() {
    let interrupt = AtomicBool::new(false);
    let interrupt_on_progress = |_| interrupt.store(true, Ordering::Relaxed);
    let context = Context {
        progress: Some(&interrupt_on_progress),
        interrupt: Some(&interrupt),
        ..Context::default()
    };
    let options = create_options("N=2:5", MethodName::Auto.into(), 1);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let result =
        pool.install(|| sweep_with_context(&create_lattice_source(), &options, &context)).unwrap();
    assert_eq!(result.stop, Stop::Interrupted);
    assert_eq!(result.solved_count, 1);
    assert!(!result.is_complete());
}

#[test]
fn options_deserialize_from_flat_request() {
    let request = r#"{"vary": ["N=2:3"], "shard": "1/2", "method": "power", "transitions": 1e6}"#;
    let options: SweepOptions = serde_json::from_str(request).unwrap();
    let expected = SweepOptions {
        shard: Some("1/2".parse().unwrap()),
        ..create_options("N=2,3", Method::Power, 1_000_000)
    };
    assert_eq!(options, expected);
    let result = sweep(&create_lattice_source(), &options).unwrap();
    assert_eq!(result.stop, Stop::Converged);
    assert!(result.points[0].is_pending() && result.points[1].is_ok());
}

#[test]
fn verification_of_sampler_does_not_depend_on_thread_count() {
    let source = create_lattice_source();
    let options = create_options("N=40,41,42", MethodName::Polyak.into(), 1_000_000);
    // The exact reference solve fits in this limit, and not in a third of it.
    let memory_limit = 1 << 21;
    let serial = run_sweep(&source, &options, 1, memory_limit);
    assert_eq!(serial.stop, Stop::Converged, "{:?}", serial.points);
    assert_eq!(run_sweep(&source, &options, 3, memory_limit).points, serial.points);
}
