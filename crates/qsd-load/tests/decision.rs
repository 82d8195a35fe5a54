//! The readers of decision processes and policies.

use ndarray::array;
use qsd_io::{Format, ReadError, ReadOptions};
use qsd_load::{
    ActionTransition, ChoiceName, DecisionModel, Document, GivenPolicy, LoadError, MisspelledState,
    PolicyError, ValueKind,
};

const TABLE: &str = "state,action,next,probability,reward
1,1,1,3/4,-1
1,1,2,1/4,-1
1,2,2,1,-5
";

fn parse_table(text: &str) -> Result<DecisionModel, ReadError> {
    DecisionModel::from_table(text.as_bytes(), Format::Text, &ReadOptions::default())
}

fn collect_labels(model: &DecisionModel) -> Vec<String> {
    (0..model.process.get_state_count()).map(|state| model.states.get(state).into_owned()).collect()
}

fn get_policy_error(text: &str) -> PolicyError {
    let model = parse_table(TABLE).unwrap();
    match GivenPolicy::Text(text.to_owned()).resolve_policy(&model) {
        Err(LoadError::Policy(error)) => error,
        other => panic!("expected a policy error, got {other:?}"),
    }
}

#[test]
fn table_toml_and_arrays_define_the_same_process() {
    let expected = parse_table(TABLE).unwrap().process;
    let toml = r#"choices = [
        { state = 1, action = 1, reward = -1, next = { 1 = "3/4", 2 = 0.25 } },
        { state = 1, action = 2, reward = -5, next = { 2 = 1 } },
    ]"#;
    let model = DecisionModel::from_document(&Document::new("process.toml", toml)).unwrap();
    assert_eq!(model.process, expected);

    let rewards = array![[-1.0, -5.0], [f64::NAN, f64::NAN]];
    let transitions = [
        ActionTransition { action: 0, state: 0, next_state: 0, probability: 0.75 },
        ActionTransition { action: 0, state: 0, next_state: 1, probability: 0.25 },
        ActionTransition { action: 1, state: 0, next_state: 1, probability: 1.0 },
    ];
    let model =
        DecisionModel::from_arrays(rewards.view(), transitions.into_iter(), ValueKind::Reward);
    assert_eq!(model.unwrap().process, expected);
}

#[test]
fn edge_list_headers_name_the_state_columns() {
    let expected = parse_table(TABLE).unwrap().process;
    for headers in
        ["from,action,to", "From State,action,To State", "idstatefrom,idaction,idstateto"]
    {
        let model = parse_table(&TABLE.replace("state,action,next", headers)).unwrap();
        assert_eq!(model.process, expected, "{headers}");
    }
}

#[test]
fn integer_labels_are_sorted_and_the_added_terminal_state_is_last() {
    let text = "state,action,next,probability,cost,done\n10,a,2,1,1,false\n2,a,10,1,1,true\n";
    assert_eq!(collect_labels(&parse_table(text).unwrap()), ["2", "10", "terminated"]);
}

#[test]
fn text_labels_follow_their_first_choice_with_absorbing_states_last() {
    let text = "state,action,next,probability,cost\nz,a,goal,1,1\nb,a,z,1,1\n";
    assert_eq!(collect_labels(&parse_table(text).unwrap()), ["z", "b", "goal"]);
}

#[test]
fn rounded_probabilities_are_rescaled_and_recorded() {
    let text = "state,action,next,probability,cost\nx,a,x,0.333,1\nx,a,y,0.333,1\nx,a,z,0.333,1\n";
    let expected = ChoiceName { state: "x".to_owned(), action: "a".to_owned() };
    assert_eq!(parse_table(text).unwrap().rescaled_choices, [expected]);
}

#[test]
fn sum_error_near_one_shows_enough_digits() {
    let toml = "choices = [{ state = 1, action = 1, next = { 1 = 0.99999999 } }]";
    let error = DecisionModel::from_document(&Document::new("process.toml", toml)).unwrap_err();
    assert!(error.to_string().contains("sum to 0.99999999, not 1"), "{error}");
}

#[test]
fn absorbing_state_with_similar_label_is_reported() {
    let text = "state,action,next,probability,cost\nhealthy,a,healthyy,1,1\n";
    let expected = MisspelledState { label: "healthyy".to_owned(), nearest: "healthy".to_owned() };
    assert_eq!(parse_table(text).unwrap().find_misspelled_states(), [expected]);
}

#[test]
fn invalid_policies_return_typed_errors() {
    assert_eq!(
        get_policy_error("1=1:0.5"),
        PolicyError::InvalidProbabilities { state: "1".to_owned(), sum: 0.5 }
    );
    assert_eq!(get_policy_error("1=1,2"), PolicyError::InvalidItem { item: "2".to_owned() });
    assert_eq!(
        get_policy_error("1,2"),
        PolicyError::LengthMismatch { action_count: 2, state_count: 1 }
    );
    assert!(matches!(get_policy_error("2=1"), PolicyError::UnavailableAction { .. }));
}
