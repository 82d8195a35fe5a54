//! The one-step kernel `K`, and the regenerated kernel `K_α(x, y) = K(x, y) + k(x) α(y)`.
//!
//! `K_α` restarts the chain from `α` on absorption. It is sparse plus rank one, and the methods
//! use it in that form. `α` is the QSD exactly when the one-step distribution `β = αK_α` equals `α`
//! (Cai, Lin and Zhou 2022, section 2).

use std::hint::select_unpredictable;

use ndarray::{Array1, Array2};

use crate::chain::Chain;
use crate::sparse::{SparseMatrix, SparseMatrixBuilder};
use crate::time::Time;

/// The ratio of the uniformisation rate to the largest outflow. It exceeds 1 so that every state
/// has a self-loop, and none is absorbed with probability 1.
const UNIFORMIZATION_MARGIN: f64 = 1.0625;

/// A chain as a sub-stochastic matrix `K` with absorption probabilities `k`.
///
/// A continuous-time chain is uniformised, which preserves its QSD.
#[derive(Clone, Debug)]
pub struct Kernel {
    matrix: SparseMatrix,
    transposed_matrix: SparseMatrix,
    exits: Vec<f64>,
    exit_states: Vec<usize>,
    uniformization_rate: f64,
}

impl Kernel {
    /// Creates the kernel of `chain`.
    pub fn new(chain: &Chain) -> Kernel {
        let state_count = chain.states();
        let rate = compute_uniformization_rate(chain);
        let entry_count = chain.get_transitions().get_values().len() + state_count;
        let mut builder = SparseMatrixBuilder::with_capacity(state_count, entry_count);
        for state in 0..state_count {
            for (to, weight) in chain.get_transitions().iter_row(state) {
                builder.push_entry(to, weight / rate);
            }
            let self_loop_probability = match chain.get_time() {
                Time::Discrete => chain.stay(state),
                Time::Continuous => 1.0 - chain.get_outflow(state) / rate,
            };
            builder.push_entry(state, self_loop_probability);
            builder.finish_row();
        }
        let matrix = builder.into_matrix();
        Kernel {
            transposed_matrix: matrix.to_transposed(),
            matrix,
            exits: chain.get_exits().iter().map(|exit| exit / rate).collect(),
            exit_states: (0..state_count).filter(|&state| chain.get_exits()[state] > 0.0).collect(),
            uniformization_rate: rate,
        }
    }

    /// Returns the number of states.
    #[inline]
    pub fn get_state_count(&self) -> usize {
        self.exits.len()
    }

    /// Returns `K`, including self-loops.
    #[inline]
    pub fn get_matrix(&self) -> &SparseMatrix {
        &self.matrix
    }

    /// Returns the transpose of `K`, whose row `y` holds the predecessors of `y`.
    #[inline]
    pub fn get_transposed_matrix(&self) -> &SparseMatrix {
        &self.transposed_matrix
    }

    /// Returns `k`, the one-step absorption probability of each state.
    #[inline]
    pub fn get_exits(&self) -> &[f64] {
        &self.exits
    }

    /// Returns the states that have an exit in the chain, in increasing order.
    #[inline]
    pub fn get_exit_states(&self) -> &[usize] {
        &self.exit_states
    }

    /// Returns the number of steps per unit of the chain's time, which is 1 in discrete time.
    pub fn get_uniformization_rate(&self) -> f64 {
        self.uniformization_rate
    }

    /// Returns `K_ν(from, y)` for any restart distribution `ν`, given `direct_probability` as
    /// `K(from, y)` and `restart_probability` as `ν(y)`.
    #[inline(always)]
    pub fn add_regeneration(
        &self,
        from: usize,
        direct_probability: f64,
        restart_probability: f64,
    ) -> f64 {
        direct_probability + self.exits[from] * restart_probability
    }

    /// Returns the regenerated kernel `K_α`, at the cost of one pass over the states with an exit.
    ///
    /// ```
    /// use qsd_core::{Chain, Kernel, ndarray::array};
    ///
    /// let chain = Chain::from_substochastic(array![[0.25, 0.25], [1.0, 0.0]].view())?;
    /// let matrix = Kernel::new(&chain).with_regeneration(&[0.75, 0.25]).to_matrix();
    /// assert_eq!(matrix, array![[0.625, 0.375], [1.0, 0.0]]);
    /// # Ok::<(), qsd_core::ChainError>(())
    /// ```
    ///
    /// # Panics
    /// Panics if the length of `alpha` is not the state count.
    #[inline(always)]
    pub fn with_regeneration<'a>(&'a self, alpha: &'a [f64]) -> RegeneratedKernel<'a> {
        assert_eq!(alpha.len(), self.get_state_count(), "alpha must have one entry per state");
        let absorption_probability =
            self.exit_states.iter().map(|&state| alpha[state] * self.exits[state]).sum();
        RegeneratedKernel { kernel: self, alpha, absorption_probability }
    }
}

/// Returns the number of kernel steps per unit of the time of `chain`.
fn compute_uniformization_rate(chain: &Chain) -> f64 {
    match chain.get_time() {
        Time::Discrete => 1.0,
        Time::Continuous => {
            let outflows = (0..chain.states()).map(|state| chain.get_outflow(state));
            (outflows.fold(f64::MIN_POSITIVE, f64::max) * UNIFORMIZATION_MARGIN).min(f64::MAX)
        }
    }
}

/// The regenerated kernel `K_α`, created by [`Kernel::with_regeneration`].
#[derive(Clone, Copy, Debug)]
pub struct RegeneratedKernel<'a> {
    kernel: &'a Kernel,
    alpha: &'a [f64],
    absorption_probability: f64,
}

/// The result of [`RegeneratedKernel::scan_column`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ColumnScan {
    /// `K(from, to)`.
    pub direct_probability: f64,
    /// `β(to)`.
    pub beta: f64,
}

impl<'a> RegeneratedKernel<'a> {
    /// Returns the kernel `K`.
    #[inline(always)]
    pub fn get_kernel(&self) -> &'a Kernel {
        self.kernel
    }

    /// Returns the restart distribution `α`.
    #[inline(always)]
    pub fn get_alpha(&self) -> &'a [f64] {
        self.alpha
    }

    /// Returns `α · k`, the probability of absorption in one step from `α`.
    #[inline(always)]
    pub fn get_absorption_probability(&self) -> f64 {
        self.absorption_probability
    }

    /// Returns `K_α(from, to)`.
    #[inline(always)]
    pub fn get_entry(&self, from: usize, to: usize) -> f64 {
        self.kernel.add_regeneration(from, self.kernel.matrix.get_entry(from, to), self.alpha[to])
    }

    /// Returns `K(from, to)` and `β(to)`, from one branch-free pass over column `to` of `K`.
    #[inline(always)]
    pub fn scan_column(&self, from: usize, to: usize) -> ColumnScan {
        let mut direct_probability = 0.0;
        let mut inflow = 0.0;
        for (source, probability) in self.kernel.transposed_matrix.iter_row(to) {
            direct_probability =
                select_unpredictable(source == from, probability, direct_probability);
            inflow += self.alpha[source] * probability;
        }
        let beta = inflow + self.absorption_probability * self.alpha[to];
        ColumnScan { direct_probability, beta }
    }

    /// Returns the one-step distribution `β = αK_α = αK + (α · k) α`.
    pub fn compute_beta(&self) -> Array1<f64> {
        Array1::from_shape_fn(self.alpha.len(), |state| self.scan_column(state, state).beta)
    }

    /// Returns `K_α` as a dense stochastic matrix, whose rows are the source states. Its memory is
    /// quadratic in the state count.
    pub fn to_matrix(&self) -> Array2<f64> {
        let state_count = self.alpha.len();
        Array2::from_shape_fn((state_count, state_count), |(from, to)| self.get_entry(from, to))
    }
}
