//! The arithmetic, comparison and numeric traits of [`Wide`].

use std::cmp::Ordering;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub};

use super::{INVERSE_LEVEL_SCALE, Wide};

impl Add for Wide {
    type Output = Wide;

    #[inline(always)]
    fn add(self, other: Wide) -> Wide {
        if self.level == other.level {
            return Wide::new(self.mantissa + other.mantissa, self.level);
        }
        let (larger, smaller) =
            if self.level > other.level { (self, other) } else { (other, self) };
        if larger.level - smaller.level == 1 {
            Wide::new(larger.mantissa + smaller.mantissa * INVERSE_LEVEL_SCALE, larger.level)
        } else {
            // The smaller operand is below the rounding error of the larger.
            larger
        }
    }
}

impl Neg for Wide {
    type Output = Wide;

    #[inline(always)]
    fn neg(self) -> Wide {
        // Subtraction from zero never produces a negative zero.
        Wide { mantissa: 0.0 - self.mantissa, ..self }
    }
}

impl Sub for Wide {
    type Output = Wide;

    #[inline(always)]
    fn sub(self, other: Wide) -> Wide {
        self + -other
    }
}

impl Mul for Wide {
    type Output = Wide;

    #[inline(always)]
    fn mul(self, other: Wide) -> Wide {
        Wide::new(self.mantissa * other.mantissa, self.level + other.level)
    }
}

impl Mul<f64> for Wide {
    type Output = Wide;

    #[inline(always)]
    fn mul(self, other: f64) -> Wide {
        self * Wide::from(other)
    }
}

impl Div for Wide {
    type Output = Wide;

    #[inline(always)]
    fn div(self, other: Wide) -> Wide {
        Wide::new(self.mantissa / other.mantissa, self.level - other.level)
    }
}

impl AddAssign for Wide {
    #[inline(always)]
    fn add_assign(&mut self, other: Wide) {
        *self = *self + other;
    }
}

impl MulAssign for Wide {
    #[inline(always)]
    fn mul_assign(&mut self, other: Wide) {
        *self = *self * other;
    }
}

impl DivAssign for Wide {
    #[inline(always)]
    fn div_assign(&mut self, other: Wide) {
        *self = *self / other;
    }
}

impl Sum for Wide {
    #[inline]
    fn sum<I: Iterator<Item = Wide>>(terms: I) -> Wide {
        terms.fold(Wide::ZERO, Add::add)
    }
}

impl PartialOrd for Wide {
    #[inline(always)]
    fn partial_cmp(&self, other: &Wide) -> Option<Ordering> {
        match self.level.cmp(&other.level) {
            Ordering::Equal => self.mantissa.partial_cmp(&other.mantissa),
            Ordering::Greater => self.mantissa.partial_cmp(&0.0),
            Ordering::Less => 0.0.partial_cmp(&other.mantissa),
        }
    }
}

impl num_traits::Zero for Wide {
    #[inline(always)]
    fn zero() -> Wide {
        Wide::ZERO
    }

    #[inline(always)]
    fn is_zero(&self) -> bool {
        Wide::is_zero(*self)
    }
}

impl num_traits::One for Wide {
    #[inline(always)]
    fn one() -> Wide {
        Wide::ONE
    }
}

impl ndarray::ScalarOperand for Wide {}
