//! Each front end reads its own spelling of an option, and the libraries spell no flag.

use qsd::{Error, LoadOptions, MethodName, Model, SolveOptions};
use qsd_report::{FrontEnd, Report, ReportOptions, format_error};

fn solve_toml(model: &str, options: &SolveOptions) -> Result<qsd::Answer, Error> {
    qsd::solve(Model::from_toml(model, &LoadOptions::default())?, options)
}

#[test]
fn errors_spell_options_for_each_front_end() {
    let cases = [
        ("[loopy]\nepsilon = 0.5", "tolerance = 5", "--tolerance must be", "`tolerance` must be"),
        ("[loopy]\nepsilon = 0", "", "with --absorbing", "with `absorbing`"),
        (
            "[loopy]\nepsilon = 0.5",
            "family = 'autoregressive'",
            "--family table",
            "family=\"table\"",
        ),
        (
            "[contact]\nring = 40\ninfection = 1",
            "method = 'direct'",
            "--method fleming-viot",
            "method=\"fleming-viot\"",
        ),
    ];
    for (model, request, command_line, python) in cases {
        let error = solve_toml(model, &toml::from_str(request).unwrap()).unwrap_err();
        assert!(!error.to_string().contains("--"), "{error}");
        let message = format_error(&error, FrontEnd::CommandLine);
        assert!(message.contains(command_line), "{message}");
        let message = format_error(&error, FrontEnd::Python);
        assert!(message.contains(python) && !message.contains("--"), "{message}");
    }
}

#[test]
fn json_has_the_stop_reason_and_a_code_for_each_note() {
    let options = SolveOptions {
        method: MethodName::Power.into(),
        transitions: Some(1000),
        ..Default::default()
    };
    let answer = solve_toml("[queue]\nstates = 50\nrho = 0.9", &options).unwrap();
    for (front_end, spelling) in
        [(FrontEnd::CommandLine, "raise --transitions"), (FrontEnd::Python, "raise `transitions`")]
    {
        let mut bytes = Vec::new();
        answer.write_json(&mut bytes, ReportOptions { front_end, is_summary: true }).unwrap();
        let json: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
        assert_eq!(json["stop_reason"], "not_converged");
        assert_eq!(json["diagnostics"], serde_json::json!(["queue", "power_method_not_converged"]));
        assert!(json["notes"][1].as_str().unwrap().contains(spelling), "{}", json["notes"]);
        assert_eq!(json["accuracy"]["decay_rate"], "bounded");
        assert_eq!(json["accuracy"]["qsd"], "unknown");
    }
}
