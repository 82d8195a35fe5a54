//! A user-defined process: a colony in which each member divides at rate 0.5 and dies at rate 1.
//! Under the QSD its size is geometric with mean 2, and its decay rate is 0.5.

use std::convert::Infallible;

use qsd_core::rand::RngExt;
use qsd_core::{Fate, Process, Random, Time};
use qsd_sa::{FlemingViot, FlemingViotOptions};

struct Colony {
    birth_rate: f64,
}

impl Process for Colony {
    type State = u32;
    type Error = Infallible;

    fn time(&self) -> Time {
        Time::Continuous
    }

    fn variables(&self) -> Vec<String> {
        vec!["size".to_owned()]
    }

    fn start(&self, _: &mut Random) -> Result<u32, Infallible> {
        Ok(1)
    }

    fn rate(&self, size: &u32) -> f64 {
        (self.birth_rate + 1.0) * f64::from(*size)
    }

    fn step(&self, size: &mut u32, random: &mut Random) -> Result<Fate, Infallible> {
        let is_birth = random.random_bool(self.birth_rate / (self.birth_rate + 1.0));
        *size = if is_birth { *size + 1 } else { *size - 1 };
        Ok(if *size == 0 { Fate::Absorbed } else { Fate::Survives })
    }

    fn observe(&self, size: &u32, values: &mut [f64]) {
        values[0] = f64::from(*size);
    }
}

fn main() {
    let options = FlemingViotOptions { transitions: 5_000_000, ..Default::default() };
    let Ok(estimate) =
        FlemingViot::new(&Colony { birth_rate: 0.5 }, options).and_then(FlemingViot::run);
    let estimate = estimate.filter(|estimate| estimate.is_mixed).expect("the particles mix");
    let mean = estimate.variables[0].mean;
    println!("mean size {:.3} ± {:.3}", mean.value, mean.standard_error);
    println!("decay rate within {:.3?}", estimate.decay_rate.interval());
    assert!((mean.value - 2.0).abs() < 4.0 * mean.standard_error);
}
