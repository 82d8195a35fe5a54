//! The policy gradient `δ ∇ln K_α(X,Y) + ∇ln K_β(X,Y)` of a softmax table (Theorem 1 of the paper).
//!
//! Since `∇α(y) = α(y) (e_y − α)`, the gradient of one transition is a sparse vector plus multiples
//! of `α` and of `α ∘ k`. Only the two coefficients are accumulated, so a transition costs one
//! column of `K`, and a batch costs one pass over the states.

#[cfg(test)]
mod tests;

use qsd_core::{Critic, Kernel, RegeneratedKernel};

use super::batch::Transition;
use crate::simd::{Lanes, pack_lanes};

/// The data from which `β(Y)` and its gradient are computed.
#[derive(Clone, Copy, Debug)]
pub(super) enum BetaSource<'a> {
    /// Column `Y` of `K`.
    Exact,
    /// States that are treated as samples from `α` (appendix A of the paper).
    Samples(&'a [usize]),
}

/// The probabilities that determine the reward and the gradient of a transition `X → Y`.
struct TransitionTerms {
    /// `K(X, Y)`.
    direct_probability: f64,
    /// `β(Y)`, or its estimate.
    beta: f64,
    /// `α · k`, or its estimate.
    absorption_probability: f64,
}

impl BetaSource<'_> {
    /// Returns the terms of `transition` under `regenerated`.
    #[inline(always)]
    fn compute_terms(
        self,
        regenerated: &RegeneratedKernel,
        transition: Transition,
    ) -> TransitionTerms {
        let Transition { from, to } = transition;
        match self {
            BetaSource::Exact => {
                let scan = regenerated.scan_column(from, to);
                TransitionTerms {
                    direct_probability: scan.direct_probability,
                    beta: scan.beta,
                    absorption_probability: regenerated.get_absorption_probability(),
                }
            }
            BetaSource::Samples(samples) => {
                let kernel = regenerated.get_kernel();
                let mut beta_sum = 0.0;
                let mut exit_sum = 0.0;
                for &sample in samples {
                    beta_sum += regenerated.get_entry(sample, to);
                    exit_sum += kernel.get_exits()[sample];
                }
                TransitionTerms {
                    direct_probability: kernel.get_matrix().get_entry(from, to),
                    beta: beta_sum / samples.len() as f64,
                    absorption_probability: exit_sum / samples.len() as f64,
                }
            }
        }
    }
}

/// A sum of gradients with respect to the logits, stored as
/// `sparse_part + alpha_coefficient · α + exit_coefficient · (α ∘ k)`.
#[derive(Clone, Debug)]
pub(super) struct GradientAccumulator {
    sparse_part: Vec<Lanes>,
    alpha_coefficient: f64,
    exit_coefficient: f64,
    /// `k`.
    exits: Vec<Lanes>,
}

impl GradientAccumulator {
    /// Creates a zero gradient for the states of `kernel`.
    pub(super) fn new(kernel: &Kernel) -> GradientAccumulator {
        let exits = pack_lanes(kernel.get_exits(), 0.0);
        GradientAccumulator {
            sparse_part: vec![Lanes::default(); exits.len()],
            alpha_coefficient: 0.0,
            exit_coefficient: 0.0,
            exits,
        }
    }

    /// Adds `weight` times the gradient of `transition`, and returns its TD error `δ`.
    #[inline(always)]
    pub(super) fn add_transition(
        &mut self,
        regenerated: &RegeneratedKernel,
        critic: &Critic,
        beta_source: BetaSource,
        transition: Transition,
        weight: f64,
    ) -> f64 {
        let Transition { from, to } = transition;
        let kernel = regenerated.get_kernel();
        let alpha = regenerated.get_alpha();
        let exit = kernel.get_exits()[from];
        if exit == 0.0 {
            // Row `from` of both `K_α` and `K_β` is that of `K`, so reward and gradient are zero.
            return critic.compute_td_error(from, 0.0, to);
        }
        let TransitionTerms { direct_probability, beta, absorption_probability } =
            beta_source.compute_terms(regenerated, transition);
        let inverse_k_alpha = kernel.add_regeneration(from, direct_probability, alpha[to]).recip();
        let k_beta = kernel.add_regeneration(from, direct_probability, beta);
        let td_error = critic.compute_td_error(from, (k_beta * inverse_k_alpha).ln(), to);

        // The weighted gradient is `alpha_factor · ∇α(to) + beta_factor · ∇β(to)`, where
        // `∇β(to) = (α · k) ∇α(to) + Σ_x α(x) K_α(x, to) (e_x − α)`.
        let alpha_factor = weight * td_error * exit * inverse_k_alpha;
        let beta_factor = weight * exit / k_beta;
        let target_component = (alpha_factor + beta_factor * absorption_probability) * alpha[to];
        let sparse_part = self.sparse_part.as_flattened_mut();
        sparse_part[to] += target_component;
        self.alpha_coefficient -= target_component + beta_factor * beta;
        match beta_source {
            BetaSource::Exact => {
                for (source, probability) in kernel.get_transposed_matrix().iter_row(to) {
                    sparse_part[source] += beta_factor * alpha[source] * probability;
                }
                self.exit_coefficient += beta_factor * alpha[to];
            }
            BetaSource::Samples(samples) => {
                let sample_factor = beta_factor / samples.len() as f64;
                for &sample in samples {
                    sparse_part[sample] += sample_factor * regenerated.get_entry(sample, to);
                }
            }
        }
        td_error
    }

    /// Returns a function from a row index and that row of `α` to that row of the gradient. The
    /// accumulator is zero once the function has been called for every row.
    #[inline(always)]
    pub(super) fn drain_rows(&mut self) -> impl FnMut(usize, Lanes) -> Lanes {
        let alpha_coefficient = std::mem::take(&mut self.alpha_coefficient);
        let exit_coefficient = std::mem::take(&mut self.exit_coefficient);
        let sparse_rows = self.sparse_part.as_mut_slice();
        let exit_rows = self.exits.as_slice();
        #[inline(always)]
        move |row, alpha| {
            let sparse_part = std::mem::take(&mut sparse_rows[row]);
            let exits = exit_rows[row];
            std::array::from_fn(|lane| {
                sparse_part[lane]
                    + (alpha_coefficient + exit_coefficient * exits[lane]) * alpha[lane]
            })
        }
    }
}
