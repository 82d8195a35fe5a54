//! No command overwrites one of its inputs, or writes two outputs to one file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::support::*;

/// The keys of a short experiment, without its model.
const EXPERIMENT_KEYS: &str = "seeds = 1\n[[methods]]\nmethod = \"vanilla\"\niterations = 100\n";

/// Returns a directory with one input of each kind.
fn create_inputs() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_file("chain.csv", ",a,b,dead\na,0.5,0.3,0.2\nb,0.1,0.8,0.1\ndead,0,0,1\n");
    directory.write_file("costs.csv", "state,cost\na,1\nb,2\n");
    directory.write_file("edges.csv", "a,b\nb,c\nc,a\n");
    directory.write_file("contact.toml", "[contact]\nedges = \"edges.csv\"\ninfection = 1\n");
    directory.write_file("process.csv", "state,action,next,probability,cost\na,go,end,1,1\n");
    directory.write_file("policy.csv", "state,action\na,go\n");
    std::fs::copy(get_model_path("sis.toml"), directory.get_path("sis.toml")).unwrap();
    directory
}

/// Returns the content of every file under `directory`.
fn read_files(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in std::fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(read_files(&path));
        } else {
            files.insert(path.clone(), std::fs::read(path).unwrap());
        }
    }
    files
}

#[track_caller]
fn assert_rejected_without_writing(directory: &TestDirectory, command_line: &str, message: &str) {
    let files_before = read_files(directory.get_root());
    directory.run_qsd(command_line).assert_rejected(&[message]);
    assert_eq!(read_files(directory.get_root()), files_before, "{command_line}");
}

#[test]
fn output_equal_to_input_is_rejected() {
    let directory = create_inputs();
    directory.create_subdirectory("nested");
    for command_line in [
        "analyze chain.csv --cost-file costs.csv --output costs.csv",
        "analyze chain.csv --cost-file costs.csv --output nested/../costs.csv",
        "analyze contact.toml --output edges.csv",
        "solve contact.toml --output ./edges.csv",
        "convert contact.toml --output edges.csv",
        "convert chain.csv --output chain.csv",
        "mdp process.csv --policy policy.csv --chain policy.csv",
        "mdp process.csv --policy policy.csv --output policy.csv",
        "mdp process.csv --chain process.csv",
        "sweep contact.toml --vary infection=1,2 --out study --output edges.csv",
    ] {
        assert_rejected_without_writing(&directory, command_line, "an input of this command");
    }
}

#[cfg(unix)]
#[test]
fn output_linked_to_input_is_rejected() {
    let directory = create_inputs();
    std::os::unix::fs::symlink("costs.csv", directory.get_path("symbolic.csv")).unwrap();
    std::fs::hard_link(directory.get_path("costs.csv"), directory.get_path("hard.csv")).unwrap();
    for command_line in [
        "analyze chain.csv --cost-file costs.csv --output symbolic.csv",
        "analyze chain.csv --cost-file symbolic.csv --output costs.csv",
        "analyze chain.csv --cost-file costs.csv --output hard.csv",
    ] {
        assert_rejected_without_writing(&directory, command_line, "an input of this command");
    }
}

#[test]
fn duplicate_output_path_is_rejected() {
    let directory = create_inputs();
    directory.run_qsd("sweep sis.toml --vary N=20,30 --out study").assert_success();
    for command_line in [
        "mdp process.csv --output result.csv --chain result.csv",
        "solve contact.toml --family autoregressive --save result.json --output result.json",
        "sweep sis.toml --vary N=20,30 --out study --output study/sweep.json",
        "sweep sis.toml --vary N=20,30 --out study --output study/points/result.json",
        "sweep sis.toml --vary N=20,30 --out new --output new/sweep.json",
    ] {
        assert_rejected_without_writing(&directory, command_line, "would both write");
    }
    directory
        .run_qsd("sweep sis.toml --vary N=20,30 --out study --output study/sweep.csv")
        .assert_success();
}

#[test]
fn config_in_results_directory_is_unchanged() {
    let directory = create_inputs();
    directory.create_subdirectory("study");
    let config = format!("name = \"study\"\nmodel.file = \"../sis.toml\"\n{EXPERIMENT_KEYS}");
    directory.write_file("study/config.toml", &config);
    directory.run_qsd("run study/config.toml --out .").assert_success();
    assert_eq!(directory.read_file("study/config.toml"), config);
    directory.run_qsd("run study/resolved-config.toml --out other").assert_success();
}

#[test]
fn model_in_results_directory_is_unchanged() {
    let directory = create_inputs();
    directory.create_subdirectory("study");
    let model = "%%MatrixMarket matrix coordinate real general\n% Source: trial 7\n\
        3 3 5\n1 2 0.5\n1 3 0.5\n2 1 0.25\n2 2 0.75\n3 3 1\n";
    directory.write_file("study/model.mtx", model);
    directory
        .write_file("study.toml", format!("model.file = \"study/model.mtx\"\n{EXPERIMENT_KEYS}"));
    directory.run_qsd("run study.toml --out .").assert_success();
    assert_eq!(directory.read_file("study/model.mtx"), model);
}

#[test]
fn saved_config_reruns_in_its_results_directory() {
    let directory = create_inputs();
    directory.write_file("study.toml", format!("model.file = \"chain.csv\"\n{EXPERIMENT_KEYS}"));
    directory.run_qsd("run study.toml --out results").assert_success();
    let read_inputs = || {
        ["config.toml", "model.mtx"]
            .map(|name| directory.read_file(&format!("results/study/{name}")))
    };
    let inputs_before = read_inputs();
    for flags in ["", " --seed 5"] {
        directory
            .run_qsd(&format!("run results/study/config.toml --out results{flags}"))
            .assert_success();
        assert_eq!(read_inputs(), inputs_before);
    }
}
