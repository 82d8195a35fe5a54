//! The commands in `docs/tutorial.md`, run verbatim.

use std::path::Path;

use crate::support::*;

const TUTORIAL: &str = include_str!("../docs/tutorial.md");

/// Returns the contents of the tutorial's fenced code blocks in `language`.
fn iter_code_blocks(language: &str) -> impl Iterator<Item = &'static str> {
    let blocks = TUTORIAL.split("```").skip(1).step_by(2);
    blocks.filter_map(move |block| block.strip_prefix(language))
}

#[test]
fn tutorial_commands_produce_documented_output() {
    let directory = TestDirectory::new();
    directory.create_subdirectory("configs/models");
    for model in ["configs/models/sir.toml", "configs/models/disease.csv"] {
        std::fs::copy(get_repository_path(model), directory.get_path(model)).unwrap();
    }
    directory.write_file("comparison.toml", iter_code_blocks("toml").next().unwrap());

    let mut stdout = String::new();
    for line in iter_code_blocks("sh").flat_map(|block| block.trim().lines()) {
        let output = directory.run_qsd(line.strip_prefix("qsd ").unwrap());
        assert_eq!(output.status, STATUS_SUCCESS, "{line}: {output:?}");
        stdout += &output.stdout;
    }
    for excerpt in ["2.95246", "5.22096", "5.560421", "18.40103", "Within 1% of the QSD"] {
        assert_contains(TUTORIAL, excerpt);
        assert_contains(&stdout, excerpt);
    }
    for name in
        ["fade-out/sweep.svg", "stages.png", "survival.png", "results/comparison/comparison.png"]
    {
        assert!(Path::new(&directory.get_path(name)).is_file(), "{name}");
    }
}
