//! The contact process on a graph with named sites.

use std::sync::Arc;

use qsd_core::{BitString, Chain, Process};
use qsd_io::{Graph, Labels};
use qsd_load::{Listed, LoadError, ModelDiagnostic, StateNames, StateSpace};
use qsd_models::{
    Contact, ContactRates, ContactState, DifferentiationVariable, MAX_ENUMERATED_SITES,
    ParameterError, Singularity,
};
use qsd_rl::AutoregressiveNetwork;

use crate::answer::Answer;
use crate::context::Context;
use crate::diagnostic::SolveDiagnostic;
use crate::enumeration::{EnumeratedModel, EnumerationRequest};
use crate::error::Error;
use crate::method::Method;
use crate::model_kind::{Differentiator, ModelKind, Parameter, Simulator};
use crate::options::SolveOptions;
use crate::solvers::network::{NetworkSetup, create_weight_stream, train_network};
use crate::solvers::particles::{convert_infallible, simulate_indexed_process, simulate_process};

/// The methods that need no enumeration still give each state's probability on up to this many
/// sites.
const MAX_LABELED_SITES: usize = 20;
/// The example of a label in an error has at most this many zeros.
const MAX_EXAMPLE_ZEROS: usize = 200;
/// A state has up to one transition for each site: a weight and a column index.
const BYTES_PER_TRANSITION: f64 = 12.0;
/// A state's exit, row offset and variable.
const CHAIN_BYTES_PER_STATE: f64 = 24.0;
/// The vectors of Gauss–Seidel iteration, which also copies the transitions.
const SOLVER_BYTES_PER_STATE: f64 = 280.0;

pub(crate) struct ContactModel {
    contact: Contact,
    site_labels: Labels,
    /// The self-loops and repetitions among the given edges.
    dropped_edge_count: usize,
    start_label: Option<String>,
}

impl ContactModel {
    pub(crate) fn from_graph(
        graph: &Graph,
        rates: ContactRates,
    ) -> Result<ContactModel, ParameterError> {
        let edges = graph.edges.iter().map(|&(first, second)| (first as usize, second as usize));
        let contact = Contact::new(graph.node_count, edges, rates.infection, rates.recovery)?;
        let dropped_edge_count = graph.edges.len() - contact.get_edge_count();
        Ok(ContactModel {
            contact,
            site_labels: graph.labels.clone(),
            dropped_edge_count,
            start_label: None,
        })
    }

    pub(crate) fn from_lattice(
        side_lengths: &[usize],
        rates: ContactRates,
    ) -> Result<ContactModel, ParameterError> {
        let contact = Contact::from_lattice(side_lengths, rates.infection, rates.recovery)?;
        Ok(ContactModel {
            contact,
            site_labels: Labels::Numbered(1),
            dropped_edge_count: 0,
            start_label: None,
        })
    }

    pub(crate) fn with_start_label(self, label: Option<&str>) -> Result<ContactModel, Error> {
        let Some(label) = label else {
            return Ok(self);
        };
        let zero_count = (self.contact.get_site_count() - 1).min(MAX_EXAMPLE_ZEROS);
        let Some(contact) = self.contact.with_start_label(label) else {
            let example = format!("1{}", "0".repeat(zero_count));
            return Err(LoadError::InvalidStateLabel { label: label.to_owned(), example }.into());
        };
        Ok(ContactModel { contact, start_label: Some(label.to_owned()), ..self })
    }

    fn collect_site_names(&self) -> Vec<String> {
        (0..self.contact.get_site_count())
            .map(|site| self.site_labels.get(site).into_owned())
            .collect()
    }

    fn describe_model(&self) -> ModelDiagnostic {
        let site_count = self.contact.get_site_count();
        let has_names =
            site_count <= MAX_ENUMERATED_SITES && self.site_labels != Labels::Numbered(1);
        ModelDiagnostic::Contact {
            site_count,
            edge_count: self.contact.get_edge_count(),
            dropped_edge_count: self.dropped_edge_count,
            site_names: has_names.then(|| self.collect_site_names()),
        }
    }
}

/// Returns the names of all the states, if `site_count` is small. The state at index `i` has the
/// code `i + 1`.
fn build_state_names(site_count: usize) -> Option<StateNames> {
    (site_count <= MAX_LABELED_SITES)
        .then(|| StateNames::from_sites(site_count, Contact::build_enumerated_states(site_count)))
}

fn simulate_contact(
    contact: &Contact,
    options: &SolveOptions,
    context: &Context,
) -> Result<Answer, Error> {
    let Some(names) = build_state_names(contact.get_site_count()) else {
        return simulate_process(contact, options, context, convert_infallible);
    };
    let state_count = (1 << contact.get_site_count()) - 1;
    let get_state_index = |state: &ContactState| state.as_words()[0] as usize - 1;
    let mut answer =
        simulate_indexed_process(contact, &names, state_count, get_state_index, options, context)?;
    answer.set_names(names);
    Ok(answer)
}

impl ModelKind for ContactModel {
    fn get_variable_names(&self) -> Vec<String> {
        self.contact.variables()
    }

    fn enumerate_states(
        self: Arc<Self>,
        request: &EnumerationRequest,
    ) -> Result<EnumeratedModel, Error> {
        let site_count = self.contact.get_site_count();
        if site_count <= MAX_ENUMERATED_SITES {
            let transition_bytes = BYTES_PER_TRANSITION * site_count as f64;
            let mut bytes_per_state = transition_bytes + CHAIN_BYTES_PER_STATE;
            // An enumeration that could not be solved afterwards is refused at once.
            if let Method::Exact(_) = request.options.method {
                bytes_per_state += transition_bytes + SOLVER_BYTES_PER_STATE;
            }
            request.context.check_memory(bytes_per_state * 2f64.powi(site_count as i32), || {
                format!("enumerating a contact process on {site_count} sites")
            })?;
        }
        let Some((chain, variables)) = self.contact.enumerate_states() else {
            let cause = format!(
                "a contact process on {site_count} sites has too many states to enumerate; the \
                 limit is {MAX_ENUMERATED_SITES} sites"
            );
            return Err(Error::TooManyStates { cause });
        };
        let mut listed = Listed::new(chain, StateNames::from_sites(site_count, variables));
        listed.diagnostics.push(self.describe_model());
        if let Some(label) = &self.start_label {
            listed.start = Some(listed.find_state(label)?);
        }
        Ok(listed.into())
    }

    fn get_simulator(&self) -> Option<&dyn Simulator> {
        Some(self)
    }

    fn train_network(&self, options: &SolveOptions, context: &Context) -> Result<Answer, Error> {
        let component_count = self.contact.find_infected_components().len();
        if component_count > 1 {
            return Err(Error::DisconnectedGraph(component_count));
        }
        let site_count = self.contact.get_site_count();
        if site_count > BitString::MAX_LENGTH {
            return Err(Error::TooManySites { site_count, limit: BitString::MAX_LENGTH });
        }
        let distances = self.contact.compute_distances();
        let network = AutoregressiveNetwork::from_graph_distances(
            &distances,
            &mut create_weight_stream(options),
        );
        let setup = NetworkSetup {
            network: network.expect("the number of sites was checked"),
            space: StateSpace::Sites(self.collect_site_names()),
            states: build_state_names(site_count)
                .map(|names| (names, (1..1u64 << site_count).map(BitString::from).collect())),
        };
        let mut answer = train_network(&self.contact, setup, options, context, convert_infallible)?;
        answer.prepend_diagnostics([self.describe_model()]);
        Ok(answer)
    }

    fn get_parameters(&self) -> Vec<Parameter> {
        let rates = self.contact.get_rates();
        vec![
            Parameter::new("infection", rates.infection),
            Parameter::new("recovery", rates.recovery),
        ]
    }

    fn get_differentiator(&self) -> Option<&dyn Differentiator> {
        Some(self)
    }
}

impl Simulator for ContactModel {
    fn run_simulation(&self, options: &SolveOptions, context: &Context) -> Result<Answer, Error> {
        let bound_decay_rate = |chain: &Chain| {
            Ok(qsd_exact::solve(chain, &Default::default())?.solution.decay_rate_bounds)
        };
        let simulation = self.contact.simulate_longest_lived_component(
            bound_decay_rate,
            |contact| simulate_contact(contact, options, context),
            |answer| answer.converged().then_some(answer.solution.decay_rate_bounds),
        )?;
        let mut answer = simulation.result;
        answer.prepend_diagnostics([self.describe_model()]);
        if let Some(selection) = simulation.selection {
            answer.add_diagnostic(SolveDiagnostic::ComponentSelected {
                component_count: selection.component_count,
                site_count: selection.site_count,
            });
            if selection.is_ambiguous() {
                let candidate_count = selection.candidate_count;
                answer.mark_not_converged(SolveDiagnostic::ComponentsNotSeparated {
                    candidate_count,
                });
            }
        }
        Ok(answer)
    }

    fn can_label_states(&self) -> bool {
        true
    }
}

impl Differentiator for ContactModel {
    fn differentiate_weights(
        &self,
        variable: DifferentiationVariable,
        listed: &Listed,
    ) -> Result<Vec<f64>, Singularity> {
        let rates = self.contact.get_rates();
        match variable {
            DifferentiationVariable::Parameter(0) => {
                qsd_models::differentiate_by_infection(&listed.chain, rates)
            }
            _ => qsd_models::differentiate_by_recovery(&listed.chain, rates),
        }
    }
}
