//! The spectral gap of chains whose slowest mode oscillates, against closed forms.

use std::f64::consts::TAU;

use qsd_core::{Chain, Time};
use qsd_exact::{Gap, GapMode, Options, Solver, solve};

use crate::chains::build_product;

/// The exit of every state of a ring.
const EXIT: f64 = 0.01;

/// A circulant chain.
struct Ring<'a> {
    time: Time,
    length: usize,
    /// The offset and the weight of each transition from a state.
    jumps: &'a [(usize, f64)],
}

impl Ring<'_> {
    fn to_chain(&self) -> Chain {
        let transitions = (0..self.length).flat_map(|state| {
            let jumps = self.jumps.iter();
            jumps.map(move |&(offset, weight)| (state, (state + offset) % self.length, weight))
        });
        Chain::from_moves(self.time, transitions, vec![EXIT; self.length]).unwrap()
    }

    /// Returns the gap from the eigenvalues, which are the Fourier transform of the weights.
    fn compute_expected_gap(&self) -> f64 {
        let compute_mode_gap = |frequency: usize| {
            let mut damping = 0.0;
            let mut rotation = 0.0;
            for &(offset, weight) in self.jumps {
                let angle = TAU * (frequency * offset) as f64 / self.length as f64;
                damping += weight * (1.0 - angle.cos());
                rotation += weight * angle.sin();
            }
            match self.time {
                Time::Continuous => damping,
                Time::Discrete => 1.0 - EXIT - (1.0 - EXIT - damping).hypot(rotation),
            }
        };
        (1..self.length).map(compute_mode_gap).fold(f64::INFINITY, f64::min)
    }
}

fn solve_gap(chain: &Chain, gap_mode: GapMode) -> Gap {
    solve(chain, &Options { gap_mode, solver: Solver::Direct, ..Options::default() }).unwrap().gap
}

#[track_caller]
fn assert_gap(actual: Gap, expected: f64) {
    let Gap::Estimate(actual) = actual else {
        panic!("got {actual:?}, expected {expected}");
    };
    assert!(actual.relative_error(expected.into()) < 0.05, "got {actual}, expected {expected}");
}

#[test]
fn gap_of_ring_matches_slowest_fourier_mode() {
    let rings = [
        Ring { time: Time::Discrete, length: 6, jumps: &[(1, 0.4945), (5, 0.4945)] },
        Ring { time: Time::Discrete, length: 30, jumps: &[(1, 0.989)] },
        Ring { time: Time::Discrete, length: 120, jumps: &[(1, 0.6), (4, 0.38)] },
        Ring { time: Time::Discrete, length: 401, jumps: &[(1, 0.3), (57, 0.3), (140, 0.39)] },
        Ring { time: Time::Continuous, length: 50, jumps: &[(1, 1.0)] },
        Ring { time: Time::Continuous, length: 200, jumps: &[(1, 5.0), (41, 5.0)] },
    ];
    for ring in rings {
        assert_gap(solve_gap(&ring.to_chain(), GapMode::Always), ring.compute_expected_gap());
    }
}

#[test]
fn gap_of_periodic_chain_is_zero() {
    let cycle = Ring { time: Time::Discrete, length: 7, jumps: &[(1, 1.0 - EXIT)] };
    assert_eq!(solve_gap(&cycle.to_chain(), GapMode::Skip), Gap::Estimate(0.0.into()));
}

#[test]
fn gap_of_large_oscillating_chain_is_correct_or_unknown() {
    let walk = Ring { time: Time::Continuous, length: 10, jumps: &[(1, 1.0), (9, 1.0)] }.to_chain();
    let long_cycle = Ring { time: Time::Continuous, length: 400, jumps: &[(1, 20.0)] };
    let large_chain = build_product(&long_cycle.to_chain(), &walk);
    assert_eq!(solve_gap(&large_chain, GapMode::Skip), Gap::Unknown);
    assert_eq!(solve_gap(&large_chain, GapMode::IfCheap), Gap::Unknown);

    let short_cycle = Ring { length: 40, ..long_cycle };
    let small_chain = build_product(&short_cycle.to_chain(), &walk);
    assert_gap(solve_gap(&small_chain, GapMode::Always), short_cycle.compute_expected_gap());
}
