//! The text of the diagnostics of `solve`.

use qsd::qsd_rl::NonConvergenceCause;
use qsd::{Discrepancy, ReferenceVariable, SolveDiagnostic};

use crate::front_end::FrontEnd;
use crate::text::format_number;

pub(super) fn format_solve_diagnostic(diagnostic: &SolveDiagnostic, front_end: FrontEnd) -> String {
    use SolveDiagnostic::*;

    let budget = front_end.format_option("transitions");
    let auto = front_end.format_setting("method", "auto");
    match diagnostic {
        SimulatedInstead => {
            "The model is too large to enumerate and solve exactly, so it was simulated by the \
             Fleming–Viot method."
                .to_owned()
        }
        Reducible { class_count, dominant_class, tie_count } => {
            let ties = if *tie_count == 0 {
                String::new()
            } else {
                format!(", which ties with {tie_count} more")
            };
            format!(
                "The chain has {class_count} communicating classes. The decay rate is set by the \
                 class of {dominant_class}{ties}."
            )
        }
        DependsOnStart { start } => format!(
            "The answer depends on the start; this is the limit from {}. Choose another with {}.",
            format_start(start.as_deref()),
            front_end.format_option("start")
        ),
        UnreachableStates { state_count, start } => format!(
            "{state_count} state(s) cannot be reached from {}; starting there may give another \
             answer.",
            format_start(start.as_deref())
        ),
        Periodic { period } => format!(
            "The chain has period {period}: the conditioned distribution rotates instead of \
             converging. The QSD is the fixed point of that rotation."
        ),
        IllConditioned => {
            "The chain is ill conditioned: rounding its own weights changes the answer by more \
             than the tolerance. The report shows only the significant digits."
                .to_owned()
        }
        NearlyDegenerate => {
            "Parts of the chain decay at the same rate and barely communicate, so rounding \
             decides how they share the mass. The decay rate's bounds hold; the probabilities do \
             not."
                .to_owned()
        }
        GaussSeidelNotConverged => format!(
            "Gauss–Seidel iteration did not converge; {} will, if it fits in memory.",
            front_end.format_setting("method", "direct")
        ),
        InverseIterationNotConverged => {
            "Inverse iteration did not converge. The decay rate's bounds still hold.".to_owned()
        }
        PowerMethodUnderflow => {
            format!("Some probabilities are too small for the power method; {auto} keeps them.")
        }
        PowerMethodNotConverged => format!(
            "Runs from two different starts still disagree, as they do when mass crosses slowly \
             between metastable sets; use {auto}, or raise {budget}."
        ),
        NaturalActorNotConverged(NonConvergenceCause::ReducibleChain) => format!(
            "The chain is reducible, and the natural actor can neither reach an exact zero nor \
             follow the start; use {auto}."
        ),
        NaturalActorNotConverged(NonConvergenceCause::MetastableSets) => format!(
            "Runs from two starts have converged to different distributions, since mass crosses \
             between the chain's metastable sets too slowly to observe; use {auto}."
        ),
        NaturalActorNotConverged(_) => format!(
            "Runs from two starts still disagree, as they do when the chain mixes slowly; use \
             {auto}, or raise {budget}."
        ),
        Replicated { run_count } => format!(
            "The estimate is the mean of {run_count} independent runs. Standard errors measure \
             their scatter, not the bias that they share."
        ),
        RunDiverged { iteration } => format!("A run diverged at iteration {iteration}."),
        RunWithoutUpdate => {
            format!("The budget was exhausted before every run had made an update; raise {budget}.")
        }
        ToursTruncated { truncated_count, tour_count } => {
            format!("{truncated_count} of {tour_count} tours were truncated before absorption.")
        }
        NoExitProbability => {
            "The estimate has no mass on any state with an exit, so the decay rate is unknown."
                .to_owned()
        }
        Particles { group_count, particles_per_group } => format!(
            "The estimate is from {group_count} independent groups of {particles_per_group} \
             particles. Twice a standard error either way is a 95% interval, as the decay rate's \
             bounds are."
        ),
        NoAbsorptionObserved => {
            "No absorption was observed, so the decay rate has only an upper bound.".to_owned()
        }
        ParticlesNotMixed => format!(
            "The particles still depend on their start, so the standard errors are too small. \
             Raise {budget}, or start nearer to the QSD."
        ),
        DistantAttractor => {
            "The mean drift from far beyond the particles does not lead back to them, so the QSD \
             may lie elsewhere. Give each variable a `max`, or start there."
                .to_owned()
        }
        DistantMetastableSet { variable, mean } => format!(
            "The estimate has not converged: from another reachable state the mean of \
             `{variable}` stays near {}, so there are several metastable sets, and particles \
             cannot determine which is the longest-lived.",
            format_number(*mean, 4)
        ),
        ComponentSelected { component_count, site_count } => format!(
            "The graph has {component_count} connected components, and the QSD is supported on \
             the longest-lived. This is the estimate for one of {site_count} sites."
        ),
        ComponentsNotSeparated { candidate_count } => format!(
            "The estimate has not converged: the decay rates of {candidate_count} components \
             could not be separated. Solve each component from its own edge file."
        ),
        NetworkChecked(variables) => format!(
            "The distribution is an autoregressive network, whose own error no standard error \
             includes. As a check, Fleming–Viot gives {}; the decay rate's bounds cover its 95% \
             interval.",
            variables.iter().map(format_reference).collect::<Vec<_>>().join(", and ")
        ),
        NetworkCheckFailed { is_mixed } => format!(
            "The check {}, so the network cannot be trusted. Raise {budget}, or use {}.",
            if *is_mixed { "disagrees" } else { "did not mix" },
            front_end.format_setting("method", "fleming-viot")
        ),
        DecayRateFromParticles => {
            "The states with an exit are too rare for the network to learn, so the decay \
             rate is the particles'."
                .to_owned()
        }
        VerificationFailed(discrepancy) => {
            format!(
                "The estimate has not converged: {}. Raise {budget}, or use {auto}.",
                format_discrepancy(discrepancy)
            )
        }
        other => format!("{other:?}"),
    }
}

fn format_start(label: Option<&str>) -> String {
    label.map_or("the uniform start".to_owned(), |label| format!("`{label}`"))
}

fn format_reference(variable: &ReferenceVariable) -> String {
    format!(
        "{} a mean of {} ± {} and a variance of {}",
        variable.name,
        format_number(variable.mean.value, 4),
        format_number(variable.mean.standard_error, 2),
        format_number(variable.variance.value, 3)
    )
}

fn format_discrepancy(discrepancy: &Discrepancy) -> String {
    match discrepancy {
        Discrepancy::ReferenceNotConverged => {
            "the exact solver, which checks it, did not converge either".to_owned()
        }
        Discrepancy::ReferenceFailed(cause) => format!("it could not be checked, because {cause}"),
        Discrepancy::LostClass(states) => {
            format!("the simulation lost the class of {states}, which sets the decay rate")
        }
        Discrepancy::Mean { variable, estimate, expected } => format!(
            "its mean of `{variable}` is {}, and the exact one is {}",
            format_number(*estimate, 4),
            format_number(*expected, 4)
        ),
        Discrepancy::Distribution { total_variation } => {
            format!(
                "its total variation distance from the QSD is {}",
                format_number(*total_variation, 2)
            )
        }
        Discrepancy::DecayRate { estimate, expected } => format!(
            "its decay rate is {}, and the exact one is {}",
            format_number(*estimate, 3),
            format_number(*expected, 3)
        ),
        other => format!("{other:?}"),
    }
}
