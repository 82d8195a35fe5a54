//! Models that are defined outside the crate, against closed forms.

use std::sync::Arc;

use qsd::qsd_core::rand::RngExt;
use qsd::qsd_core::{Fate, Process, Random};
use qsd::{
    Accuracy, AnalyzeOptions, Capability, Chain, EnumeratedModel, EnumerationRequest, Error,
    Listed, MethodName, Model, ModelKind, ModelSource, Parameter, SolveOptions, StateNames,
    SweepOptions, Time,
};

fn assert_relative_error(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual / expected - 1.0).abs() <= tolerance, "got {actual}, expected {expected}");
}

/// A random walk on `1..=STATE_COUNT` that is absorbed past either end.
struct RandomWalk {
    step_rate: f64,
}

const STATE_COUNT: usize = 200;

fn compute_walk_decay_rate(step_rate: f64) -> f64 {
    4.0 * step_rate * (std::f64::consts::FRAC_PI_2 / (STATE_COUNT + 1) as f64).sin().powi(2)
}

impl ModelKind for RandomWalk {
    fn get_variable_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn enumerate_states(self: Arc<Self>, _: &EnumerationRequest) -> Result<EnumeratedModel, Error> {
        let rate = self.step_rate;
        let transitions =
            (1..STATE_COUNT).flat_map(|state| [(state - 1, state, rate), (state, state - 1, rate)]);
        let mut exits = vec![0.0; STATE_COUNT];
        exits[0] = rate;
        exits[STATE_COUNT - 1] = rate;
        let chain = Chain::from_moves(Time::Continuous, transitions, exits).unwrap();
        Ok(Listed::new(chain, StateNames::default()).into())
    }

    fn get_parameters(&self) -> Vec<Parameter> {
        vec![Parameter::new("step_rate", self.step_rate)]
    }

    fn with_parameter(&self, _: &str, step_rate: f64) -> Result<Arc<dyn ModelKind>, Error> {
        Ok(Arc::new(RandomWalk { step_rate }))
    }
}

#[test]
fn custom_kind_is_solved_exactly_and_by_particles() {
    let model = Model::new(RandomWalk { step_rate: 3.0 });
    let expected = compute_walk_decay_rate(3.0);
    let answer = qsd::solve(model.clone(), &SolveOptions::default()).unwrap();
    assert_relative_error(answer.solution.decay_rate.to_f64(), expected, 1e-10);

    let options = SolveOptions {
        method: MethodName::FlemingViot.into(),
        transitions: Some(20_000_000),
        ..Default::default()
    };
    let answer = qsd::solve(model, &options).unwrap();
    let standard_error = answer.get_standard_errors().unwrap().decay_rate.unwrap();
    assert!(standard_error < 0.1 * expected);
    assert_relative_error(
        answer.solution.decay_rate.to_f64(),
        expected,
        4.0 * standard_error / expected,
    );
}

#[test]
fn custom_kind_gets_absorption_times_and_sensitivities() {
    let options = AnalyzeOptions { sensitivity: true, ..Default::default() };
    let analysis = qsd::analyze(Model::new(RandomWalk { step_rate: 0.3 }), &options).unwrap();
    let Accuracy::Heuristic { relative_error } = analysis.solve_accuracy else {
        panic!("no estimate")
    };
    let times = analysis.results.mean_absorption_times.unwrap();
    for position in 1..=STATE_COUNT {
        let expected = (position * (STATE_COUNT + 1 - position)) as f64 / (2.0 * 0.3);
        assert_relative_error(times[position - 1].to_f64(), expected, relative_error);
    }
    // The decay rate is proportional to the step rate. A central difference with a step of 1% has a
    // relative error of 1e-4 / 3.
    let parameter = &analysis.sensitivity.unwrap().parameters[0];
    assert_relative_error(parameter.get_elasticity().unwrap(), 1.0, 4e-5);
}

#[test]
fn custom_kind_is_swept_through_its_parameter() {
    let source = ModelSource::from(Model::new(RandomWalk { step_rate: 1.0 }));
    let options =
        SweepOptions { vary: vec!["step_rate=0.5,2,8".parse().unwrap()], ..Default::default() };
    let points = qsd::sweep(&source, &options).unwrap().points;
    assert_eq!(points.len(), 3);
    for (point, step_rate) in points.iter().zip([0.5, 2.0, 8.0]) {
        assert_relative_error(
            10f64.powf(point.log10_decay_rate.unwrap()),
            compute_walk_decay_rate(step_rate),
            1e-10,
        );
    }
}

/// A linear birth-death process with death rate 1. Its decay rate is `1 - birth_rate`, and its QSD
/// is geometric with mean `1 / (1 - birth_rate)`.
struct Colony {
    birth_rate: f64,
    max_size: u32,
}

impl Process for Colony {
    type State = u32;
    type Error = String;

    fn time(&self) -> Time {
        Time::Continuous
    }

    fn variables(&self) -> Vec<String> {
        vec!["size".to_owned()]
    }

    fn start(&self, _: &mut Random) -> Result<u32, String> {
        Ok(1)
    }

    fn rate(&self, size: &u32) -> f64 {
        (self.birth_rate + 1.0) * f64::from(*size)
    }

    fn step(&self, size: &mut u32, random: &mut Random) -> Result<Fate, String> {
        let is_birth = random.random_bool(self.birth_rate / (self.birth_rate + 1.0));
        *size = if is_birth { *size + 1 } else { *size - 1 };
        if *size > self.max_size {
            return Err(format!("size exceeds {}", self.max_size));
        }
        Ok(if *size == 0 { Fate::Absorbed } else { Fate::Survives })
    }

    fn observe(&self, size: &u32, values: &mut [f64]) {
        values[0] = f64::from(*size);
    }
}

#[test]
fn process_estimates_are_within_their_standard_errors() {
    let model = Model::from_process(Colony { birth_rate: 0.25, max_size: u32::MAX });
    let answer =
        qsd::solve(model, &SolveOptions { transitions: Some(5_000_000), ..Default::default() })
            .unwrap();
    assert_eq!(answer.method, MethodName::FlemingViot);
    assert!(answer.get_qsd().is_none());
    let estimates = [
        (answer.solution.decay_rate.to_f64(), answer.get_decay_rate_accuracy(), 0.75),
        (answer.marginals[0].1.mean, answer.get_mean_accuracy(0), 4.0 / 3.0),
    ];
    for (actual, accuracy, expected) in estimates {
        let Accuracy::Statistical { standard_error: Some(error) } = accuracy else {
            panic!("{accuracy:?}")
        };
        assert!(error < 0.01 * expected);
        assert_relative_error(actual, expected, 4.0 * error / expected);
    }
}

#[test]
fn process_errors_and_missing_capabilities_are_typed() {
    let model = Model::from_process(Colony { birth_rate: 0.5, max_size: 3 });
    let error = qsd::solve(model.clone(), &SolveOptions::default()).unwrap_err();
    assert!(
        matches!(&error, Error::Process(cause) if cause.to_string() == "size exceeds 3"),
        "{error}"
    );
    let error = qsd::analyze(model, &AnalyzeOptions::default()).unwrap_err();
    assert!(matches!(error, Error::Unsupported(Capability::Enumeration)), "{error}");
}
