//! Facts about how a result was obtained, as values. `qsd_report::format_diagnostic` words them.

use std::path::PathBuf;

use qsd_core::Wide;
use qsd_exact::AnalysisDiagnostic;
use qsd_load::{ChoiceName, MisspelledState, ModelDiagnostic, StateList, ValueKind};
use qsd_rl::NonConvergenceCause;
use qsd_sa::Measurement;

/// How the model was read, or something that qualifies the result.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Diagnostic {
    /// What the model is, and how its states were enumerated.
    Model(ModelDiagnostic),
    /// What a method of [`solve`](crate::solve()) found or failed to find.
    Solve(SolveDiagnostic),
    /// What [`analyze`](crate::analyze) left out or approximated.
    Analysis(AnalysisDiagnostic),
    /// The result is the estimate at the time of an interruption.
    Interrupted,
    /// What [`decide`](crate::decide) read, assumed or failed to verify.
    Decision(DecisionDiagnostic),
    /// What happened at some points of a [`sweep`](crate::sweep()).
    Sweep(SweepDiagnostic),
}

/// What a method of [`solve`](crate::solve()) found or failed to find.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment explains its fields")]
pub enum SolveDiagnostic {
    /// The model was too large to solve exactly, and was simulated instead.
    SimulatedInstead,
    /// The chain is reducible. `dominant_class` sets the decay rate, and `tie_count` more tie with
    /// it.
    Reducible { class_count: usize, dominant_class: StateList, tie_count: usize },
    /// The limit depends on the `start`, which is `None` for the uniform one.
    DependsOnStart { start: Option<String> },
    /// The `start` does not lead to `state_count` of the states.
    UnreachableStates { state_count: usize, start: Option<String> },
    /// The conditioned distribution rotates with this period.
    Periodic { period: usize },
    /// Rounding of the chain's weights changes the result by more than the tolerance.
    IllConditioned,
    /// Rounding decides how nearly uncoupled parts with one decay rate share the probability.
    NearlyDegenerate,
    /// Gauss–Seidel iteration did not converge.
    GaussSeidelNotConverged,
    /// Inverse iteration did not converge.
    InverseIterationNotConverged,
    /// Some probabilities underflow in the power method.
    PowerMethodUnderflow,
    /// The power method's runs from two starts disagree.
    PowerMethodNotConverged,
    /// The natural actor's runs from two starts disagree.
    NaturalActorNotConverged(NonConvergenceCause),

    /// The estimate is the mean of independent runs.
    Replicated { run_count: usize },
    /// A run diverged.
    RunDiverged { iteration: u64 },
    /// The budget was exhausted before every run had made an update.
    RunWithoutUpdate,
    /// Some tours were truncated before absorption.
    ToursTruncated { truncated_count: u64, tour_count: u64 },
    /// The estimate has no probability on a state with an exit.
    NoExitProbability,

    /// The estimate is from independent groups of particles.
    Particles { group_count: usize, particles_per_group: usize },
    /// No particle was absorbed, so the decay rate has only an upper bound.
    NoAbsorptionObserved,
    /// The particles still depend on their start.
    ParticlesNotMixed,
    /// The mean drift from far beyond the particles does not lead back to them.
    DistantAttractor,
    /// From another reachable state, the `mean` of `variable` stays elsewhere.
    DistantMetastableSet { variable: String, mean: f64 },
    /// The estimate is for the longest-lived connected component, which has `site_count` sites.
    ComponentSelected { component_count: usize, site_count: usize },
    /// The decay rates of this many components could not be separated.
    ComponentsNotSeparated { candidate_count: usize },

    /// The network was checked against particles, which gave each variable these moments.
    NetworkChecked(Vec<ReferenceVariable>),
    /// That check disagrees with the network or, unless `is_mixed`, did not mix.
    NetworkCheckFailed { is_mixed: bool },
    /// States with an exit are too rare for the network, so the decay rate is that of the
    /// particles.
    DecayRateFromParticles,

    /// The estimate failed its comparison with the exact solution.
    VerificationFailed(Discrepancy),
}

/// The moments that particles measured for one variable.
#[derive(Clone, Debug, PartialEq)]
pub struct ReferenceVariable {
    /// The variable's name.
    pub name: String,
    /// Its mean.
    pub mean: Measurement,
    /// Its variance.
    pub variance: Measurement,
}

/// Why an estimate failed its comparison with the exact solution.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment explains its fields")]
pub enum Discrepancy {
    /// The exact solver did not converge.
    ReferenceNotConverged,
    /// The exact solver failed with this message.
    ReferenceFailed(String),
    /// The estimate has no probability in this class, which sets the decay rate.
    LostClass(StateList),
    /// The mean of `variable` differs.
    Mean { variable: String, estimate: f64, expected: f64 },
    /// The distributions differ by this total variation distance.
    Distribution { total_variation: f64 },
    /// The decay rates differ.
    DecayRate { estimate: Wide, expected: Wide },
}

/// What [`decide`](crate::decide) read, assumed or failed to verify.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment explains its fields")]
pub enum DecisionDiagnostic {
    /// The model is a decision process of this size.
    #[strum(serialize = "decision_process")]
    Process { state_count: usize, action_count: usize },
    /// These states have no actions, so they are absorbing.
    StatesWithoutActions(StateList),
    /// The probabilities of these choices were rescaled, because rounding kept their sum from 1.
    RescaledChoices(Vec<ChoiceName>),
    /// The label of an absorbing state may be a misspelling.
    MisspelledState(MisspelledState),
    /// No objective was specified and some state is terminal, so the objective is the total.
    TotalObjectiveAssumed,
    /// The error bound of value iteration did not converge, so policy iteration continued from it.
    PolicyIterationFallback,
    /// Policy iteration reached a limit before it had verified the optimality equations.
    OptimalityUnverified,
    /// No policy was given, so TD(0) learned the values of an optimal one.
    OptimalPolicyAssumed,
    /// The values of the learned policy are worse than the optimum by up to `relative_loss`.
    SuboptimalPolicy { relative_loss: f64 },
    /// The total of the learned policy is unbounded.
    UnboundedPolicy { value_kind: ValueKind },
    /// The learned values differ from the exact ones by up to `relative_error`.
    InaccurateValues { relative_error: f64 },
    /// Some exact value is infinite, which a learner cannot estimate.
    UnlearnableValues,
    /// The cost from these states is infinite, or the reward is negatively infinite.
    InfiniteValues { value_kind: ValueKind, states: StateList },
}

/// What happened at some points of a [`sweep`](crate::sweep()).
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment explains its fields")]
pub enum SweepDiagnostic {
    /// These points could not be enumerated and solved exactly, and were simulated instead.
    SimulatedInstead { point_count: usize },
    /// These points are ill conditioned.
    IllConditioned { point_count: usize },
    /// A stated bound truncates the model at these points.
    TruncatingBound { point_count: usize, first_point: String },
    /// The table and the plot are in `directory`.
    FilesWritten { directory: PathBuf },
}

impl Diagnostic {
    /// Returns the name of the innermost variant in snake case, which identifies it in JSON.
    pub fn get_code(&self) -> &'static str {
        match self {
            Diagnostic::Interrupted => "interrupted",
            Diagnostic::Model(diagnostic) => diagnostic.into(),
            Diagnostic::Solve(diagnostic) => diagnostic.into(),
            Diagnostic::Analysis(diagnostic) => diagnostic.into(),
            Diagnostic::Decision(diagnostic) => diagnostic.into(),
            Diagnostic::Sweep(diagnostic) => diagnostic.into(),
        }
    }
}

impl From<ModelDiagnostic> for Diagnostic {
    fn from(diagnostic: ModelDiagnostic) -> Diagnostic {
        Diagnostic::Model(diagnostic)
    }
}

impl From<SolveDiagnostic> for Diagnostic {
    fn from(diagnostic: SolveDiagnostic) -> Diagnostic {
        Diagnostic::Solve(diagnostic)
    }
}
