//! Jobs that exceed a memory or size limit, and output that cannot be written.

use std::process::Command;

use crate::support::*;

/// The limit on virtual memory, in the unit of `ulimit -v`.
const MEMORY_LIMIT_KILOBYTES: u64 = 300_000;
/// The length of a sparse file that exceeds that limit.
const HUGE_FILE_BYTES: u64 = 300 << 20;
/// A command whose output exceeds both a pipe's buffer and the file size limit below.
const LARGE_OUTPUT_COMMAND: &str = "\"$0\" solve \"$1\"/sis.toml --set N=20000";

/// Runs `script` with `sh` in `directory`. `$0` is the binary, and `$1` the shipped models'
/// directory.
fn run_shell(directory: &TestDirectory, script: &str) -> CommandOutput {
    let arguments = ["-c", script, QSD_BINARY, &get_repository_path("configs/models")];
    run_command(Command::new("sh").args(arguments).current_dir(directory.get_root()))
}

#[test]
fn job_exceeding_memory_limit_is_rejected() {
    let directory = TestDirectory::new();
    for name in ["huge.csv", "huge.mtx", "huge.xlsx", "huge.toml", "huge.json"] {
        let file = std::fs::File::create(directory.get_path(name)).unwrap();
        file.set_len(HUGE_FILE_BYTES).unwrap();
    }
    directory.write_file("graph.toml", "[contact]\nedges = 'huge.csv'\ninfection = 1");
    directory.write_file("queue.toml", "[queue]\nstates = 50_000_000\nrho = 1");
    let jobs = [
        ("solve huge.csv", "reading huge.csv would need"),
        ("solve huge.mtx", "reading huge.mtx would need"),
        ("mdp huge.xlsx", "reading huge.xlsx would need"),
        ("solve graph.toml", "huge.csv would need"),
        ("solve huge.toml", "limit of 16777216"),
        ("law huge.json", "limit of 67108864"),
        ("solve queue.toml", "a queue of 50000000 states would need"),
        (
            "solve \"$1\"/sis.toml --set N=1e9 --method direct",
            "too many to enumerate in the memory",
        ),
        ("solve \"$1\"/competition.toml --set K=300 --method direct", "states would need"),
        ("solve \"$1\"/contact.toml --set ring=22 --method iterative", "22 sites would need"),
        ("solve \"$1\"/contact.toml --set ring=5e7", "the lattice would need"),
        ("analyze \"$1\"/competition.toml --set K=370", "the analysis would need"),
        ("sweep \"$1\"/sis.toml --vary R0=1:2:2e-6 --out study", "500001 points would need"),
    ];
    for (arguments, message) in jobs {
        let script = format!("ulimit -v {MEMORY_LIMIT_KILOBYTES}; \"$0\" {arguments} --threads 1");
        run_shell(&directory, &script).assert_rejected(&[message]);
    }
}

#[test]
fn unwritable_standard_output_is_reported() {
    let directory = TestDirectory::new();
    run_shell(&directory, &format!("{LARGE_OUTPUT_COMMAND} > /dev/full"))
        .assert_rejected(&["standard output", "No space"]);
    let output = run_shell(&directory, &format!("{LARGE_OUTPUT_COMMAND} --json | true"));
    assert_contains(&output.stderr, "standard output: Broken pipe");
}

#[test]
fn failed_write_preserves_earlier_file() {
    let directory = TestDirectory::new();
    directory.write_file("qsd.csv", "earlier");
    let script = format!("trap '' XFSZ; ulimit -f 8; {LARGE_OUTPUT_COMMAND} --output qsd.csv");
    run_shell(&directory, &script).assert_rejected(&["cannot write qsd.csv"]);
    assert_eq!(directory.read_file("qsd.csv"), "earlier");
    assert_eq!(std::fs::read_dir(directory.get_root()).unwrap().count(), 1);
}
