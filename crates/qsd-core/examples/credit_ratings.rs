//! Computes the long-run rating mix and default rate of a bond portfolio.
//!
//! The input is an illustrative annual rating transition matrix without its default column. The
//! QSD is the limiting rating distribution of the bonds that have not defaulted. It is also the
//! stationary distribution of a portfolio that reinvests each default in proportion to its
//! holdings, which is the regenerated kernel `K_α`.

use std::error::Error;

use qsd_core::ndarray::array;
use qsd_core::{Chain, Kernel, PowerOptions, Stop, power_method};

const RATINGS: [&str; 4] = ["A", "BBB", "BB", "B"];

fn main() -> Result<(), Box<dyn Error>> {
    // Rows are the current rating. The deficit of a row is its default probability.
    let annual_transitions = array![
        [0.93, 0.06, 0.01, 0.00],
        [0.04, 0.90, 0.045, 0.01],
        [0.005, 0.07, 0.83, 0.08],
        [0.00, 0.01, 0.08, 0.84],
    ];
    let chain = Chain::from_substochastic(annual_transitions.view())?;
    let solution = power_method(&chain, None, &PowerOptions::default())?;
    assert_eq!(solution.stop, Stop::Converged);

    let qsd = solution.to_probabilities().to_vec();
    println!("rating  default probability  long-run fraction");
    for (state, rating) in RATINGS.iter().enumerate() {
        println!("{rating:<6}  {:>19.3}  {:>17.6}", chain.get_exits()[state], qsd[state]);
    }
    println!("long-run annual default rate: {:.6}", solution.decay_rate.to_f64());
    println!("mean years to default: {:.2}", solution.mean_time_to_absorption().to_f64());

    let kernel = Kernel::new(&chain);
    let reinvesting_kernel = kernel.with_regeneration(&qsd);
    println!("annual transitions with reinvestment:\n{:.4}", reinvesting_kernel.to_matrix());
    for (next_year, this_year) in reinvesting_kernel.compute_beta().iter().zip(&qsd) {
        assert!((next_year / this_year - 1.0).abs() < 1e-10);
    }
    Ok(())
}
