//! The transient distribution as a series in the resolvent (Weeks 1966), whose cost does not depend
//! on stiffness.
//!
//! With `R = (I + γM)⁻¹` and `τ = t/γ`, the generating function of the Laguerre polynomials gives
//!
//! ```text
//! e^(−tM) = 2R Σ e^(−τ) Lₖ(2τ) (I − 2R)ᵏ
//! ```
//!
//! and the Meixner polynomials give `(I − M)ᵗ` in the same way. One factorization serves every
//! term. Fast modes make the plain sum converge slowly, so it is tapered smoothly; the differences
//! from shorter tapers estimate the error.
//!
//! Every taper drops the modes whose frequency exceeds about `2/γ`. The caller supplies a *smooth
//! scale*, below which no mode remains, and the scale `γ` is limited to a small multiple of it.

mod distribution;
mod survival;
mod terms;

pub(super) use distribution::{
    COARSE_TOLERANCE, FINE_TOLERANCE, MAX_SEGMENT_LIFETIMES, SeriesPropagator,
};
pub(super) use survival::SurvivalSeries;
pub(super) use terms::{MAX_TERM_COUNT, is_long_enough};
