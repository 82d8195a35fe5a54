//! The report, plot and parameter sweep of a user's own simulator.
//!
//! The model is a population with logistic births and occasional catastrophes, each of which kills
//! every individual independently with probability one half. The files go in the directory that is
//! given as the argument, or in the current one.

use std::convert::Infallible;
use std::path::PathBuf;

use qsd::qsd_core::rand::RngExt;
use qsd::qsd_core::{Fate, Process, Random};
use qsd::{Model, ModelSource, SolveOptions, SweepOptions, Time};
use qsd_report::{Pictured, Report, ReportOptions};

const CAPACITY: f64 = 40.0;
const BIRTH_RATE: f64 = 2.0;
const DEATH_RATE: f64 = 1.0;

struct Herd {
    catastrophe_rate: f64,
}

fn compute_birth_rate(size: u32) -> f64 {
    BIRTH_RATE * f64::from(size) * (1.0 - f64::from(size) / CAPACITY)
}

impl Process for Herd {
    type State = u32;
    type Error = Infallible;

    fn time(&self) -> Time {
        Time::Continuous
    }

    fn variables(&self) -> Vec<String> {
        vec!["size".to_owned()]
    }

    fn start(&self, _: &mut Random) -> Result<u32, Infallible> {
        Ok(20)
    }

    fn rate(&self, &size: &u32) -> f64 {
        compute_birth_rate(size) + DEATH_RATE * f64::from(size) + self.catastrophe_rate
    }

    fn step(&self, size: &mut u32, random: &mut Random) -> Result<Fate, Infallible> {
        let threshold = random.random::<f64>() * self.rate(size);
        if threshold < self.catastrophe_rate {
            *size = (0..*size).filter(|_| random.random()).count() as u32;
        } else if threshold < self.catastrophe_rate + compute_birth_rate(*size) {
            *size += 1;
        } else {
            *size -= 1;
        }
        Ok(if *size == 0 { Fate::Absorbed } else { Fate::Survives })
    }

    fn observe(&self, size: &u32, values: &mut [f64]) {
        values[0] = f64::from(*size);
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let output_directory = PathBuf::from(std::env::args_os().nth(1).unwrap_or_default());
    let solve = SolveOptions { transitions: Some(20_000_000), ..Default::default() };

    let answer = qsd::solve(Model::from_process(Herd { catastrophe_rate: 0.2 }), &solve)?;
    answer.write_report(&mut std::io::stdout(), ReportOptions::default())?;
    std::fs::write(output_directory.join("herd.png"), answer.picture("Herd").draw().to_png()?)?;

    let source = ModelSource::from_fn(|options| {
        let catastrophe_rate = options.get_number("catastrophe_rate")?;
        Ok(Model::from_process(Herd { catastrophe_rate }))
    });
    let vary = vec!["catastrophe_rate=0.1:0.5:0.1".parse()?];
    let sweep = qsd::sweep(&source, &SweepOptions { vary, solve, ..Default::default() })?;
    println!();
    sweep.write_report(&mut std::io::stdout(), ReportOptions::default())?;
    std::fs::write(
        output_directory.join("herd-sweep.png"),
        sweep.picture("Herd").draw().to_png()?,
    )?;
    Ok(())
}
