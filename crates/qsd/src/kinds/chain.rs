//! Chains that are already enumerated: a matrix, the loopy chain or the queue.

use std::sync::Arc;

use qsd_core::Chain;
use qsd_load::{Listed, ModelDiagnostic, StateNames};
use qsd_models::{DifferentiationVariable, ParameterError, Singularity, States};

use crate::enumeration::{EnumeratedModel, EnumerationRequest};
use crate::error::Error;
use crate::model::Model;
use crate::model_kind::{Differentiator, ModelKind, Parameter};

#[derive(Clone)]
pub(crate) struct ChainModel {
    listed: Listed,
    origin: ChainOrigin,
}

#[derive(Clone)]
enum ChainOrigin {
    Matrix,
    Loopy {
        epsilon: f64,
    },
    /// `loads` has the load in each state but the last.
    Queue {
        loads: Vec<f64>,
    },
}

impl ChainModel {
    pub(crate) fn from_listed(listed: Listed) -> ChainModel {
        ChainModel { listed, origin: ChainOrigin::Matrix }
    }

    pub(crate) fn from_loopy(epsilon: f64) -> Result<ChainModel, ParameterError> {
        let mut listed = Listed::new(qsd_models::loopy(epsilon)?, StateNames::default());
        listed.diagnostics.push(ModelDiagnostic::Loopy { epsilon });
        Ok(ChainModel { listed, origin: ChainOrigin::Loopy { epsilon } })
    }

    pub(crate) fn from_queue(loads: Vec<f64>) -> Result<ChainModel, ParameterError> {
        let chain = qsd_models::queue(&loads)?;
        let state_count = chain.states();
        let lengths = States::new(vec!["length".to_owned()], (1..=state_count as i32).collect());
        let mut listed = Listed::new(chain, StateNames::default().with_variables(lengths));
        listed.diagnostics.push(ModelDiagnostic::Queue { state_count });
        Ok(ChainModel { listed, origin: ChainOrigin::Queue { loads } })
    }

    pub(crate) fn with_start_label(mut self, label: Option<&str>) -> Result<ChainModel, Error> {
        if let Some(label) = label {
            self.listed.start = Some(self.listed.find_state(label)?);
        }
        Ok(self)
    }
}

/// Returns the load that all the states share, if they do.
fn find_common_load(loads: &[f64]) -> Option<f64> {
    loads.first().copied().filter(|first| loads.iter().all(|load| load == first))
}

impl ModelKind for ChainModel {
    fn get_variable_names(&self) -> Vec<String> {
        self.listed.names.get_variable_names().to_vec()
    }

    fn enumerate_states(
        self: Arc<Self>,
        _request: &EnumerationRequest,
    ) -> Result<EnumeratedModel, Error> {
        Ok(Arc::unwrap_or_clone(self).listed.into())
    }

    fn get_parameters(&self) -> Vec<Parameter> {
        match &self.origin {
            ChainOrigin::Matrix => Vec::new(),
            ChainOrigin::Loopy { epsilon } => vec![Parameter::new("epsilon", *epsilon)],
            ChainOrigin::Queue { loads } => {
                vec![Parameter { name: "rho".to_owned(), value: find_common_load(loads) }]
            }
        }
    }

    fn get_differentiator(&self) -> Option<&dyn Differentiator> {
        Some(self)
    }
}

impl Differentiator for ChainModel {
    fn differentiate_weights(
        &self,
        _variable: DifferentiationVariable,
        listed: &Listed,
    ) -> Result<Vec<f64>, Singularity> {
        match &self.origin {
            ChainOrigin::Matrix => Err(Singularity::NotSmooth),
            ChainOrigin::Loopy { epsilon } => {
                qsd_models::differentiate_loopy(&listed.chain, *epsilon)
            }
            // Loads that vary along the queue are differentiated by a common factor, which is 1.
            ChainOrigin::Queue { loads } => qsd_models::differentiate_queue(
                &listed.chain,
                loads,
                find_common_load(loads).unwrap_or(1.0),
            ),
        }
    }
}

impl From<Listed> for Model {
    fn from(listed: Listed) -> Model {
        Model::new(ChainModel::from_listed(listed))
    }
}

impl From<Chain> for Model {
    /// Returns a model whose states are numbered from 1.
    fn from(chain: Chain) -> Model {
        Listed::new(chain, StateNames::default()).into()
    }
}
