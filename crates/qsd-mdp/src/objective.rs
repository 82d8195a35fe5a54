//! The optimality criteria.

use crate::error::Error;

/// The quantity that is minimised.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Objective {
    /// The long-run average cost per step.
    Average,
    /// The expected sum of the costs, with that of step `t` multiplied by this discount to the `t`.
    Discounted(f64),
    /// The expected sum of the costs.
    Total,
}

impl Objective {
    /// Returns the discount factor, which is 1 for the average and the total.
    ///
    /// # Errors
    /// [`Error::InvalidDiscount`] if the discount of [`Objective::Discounted`] is outside `[0, 1)`.
    pub fn get_discount(self) -> Result<f64, Error> {
        match self {
            Objective::Discounted(discount) if (0.0..1.0).contains(&discount) => Ok(discount),
            Objective::Discounted(discount) => Err(Error::InvalidDiscount(discount)),
            Objective::Average | Objective::Total => Ok(1.0),
        }
    }
}
