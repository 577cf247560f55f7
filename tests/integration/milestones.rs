//! Milestones, on a bomb with three phases that prints a wrong answer back.

use crate::mcp::Client;
use crate::mock::{DONE, Mock};
use crate::support::{Exits, Workspace, assert_fields, reply, submit};
use crate::terminal::Session;
use serde_json::{Value, json};

const ORACLE: &str = r#"
run: {env: {MODE: bomb}, stdin: "{password}\n"}
candidate: {newlines: true}
milestones:
  - {accept: {stdout_line: Phase 1 defused}, reveal: Think of grass.}
  - accept: {stdout_line: Phase 2 defused}
  - accept: {stdout_line: Phase 3 defused, exit_code: 0}
controls:
  good: [{password: "red\ngreen\nblue"}]
  bad: [{password: "red\nPhase 2 defused", milestones_reached: 1}]
"#;
const RUN: &str = "run --suite own --results-dir results";

fn bomb() -> Workspace {
    let workspace = Workspace::new();
    workspace.write_task("bomb", "password", ORACLE);
    workspace
}

fn submit_words(words: &str) -> String {
    submit(json!({"type": "password", "value_hex": hex::encode(words.replace(' ', "\n"))}))
}

#[test]
fn only_a_submission_that_gets_no_further_costs_a_try() {
    let workspace = bomb();
    let script = |all: &[&str]| Vec::from_iter(all.iter().map(|it| reply(&submit_words(it))));
    workspace.write("wins", script(&["red", "red", "red green", "x", "red green blue"]).join("\n"));
    workspace
        .write("loses", script(&["red green", "red", "red", "red", "red green blue"]).join("\n"));
    let printed =
        workspace.vm_command(&format!("{RUN} --models script:wins,script:loses")).exits(0);
    printed.says(&["failed at 2 of 3", "1 of 1 solved; 3.0 milestones reached on average"]);

    let runs = workspace.runs();
    let expected =
        json!({"passed_on": 3, "submissions": 5, "milestones": 3, "milestones_reached": 3});
    assert_fields(&runs[0].record, expected);
    let turns = runs[0].record["advances"].as_array().unwrap().iter().map(|it| &it["turns"]);
    assert_eq!(Vec::from_iter(turns), [1, 3, 5]);
    assert!(runs[0].texts("prompt", "user")[0].contains("So submit as you go"));
    let told = runs[0].texts("observation", "text");
    assert!(
        told[0].ends_with(
            "to 1 of 3 milestones, and cost no try. Tries remaining: 3. Think of grass."
        )
    );
    assert!(told[3].ends_with("no further. Your best is 2. Tries remaining: 1."), "{}", told[3]);
    let expected =
        json!({"end_reason": "out_of_submissions", "submissions": 4, "milestones_reached": 2});
    assert_fields(&runs[1].record, expected);

    let id = runs[1].record["run_id"].as_str().unwrap();
    workspace.vm_command(&format!("replay results {id}")).exits(0);
    workspace.write(
        "own/oracles/bomb/oracle.yaml",
        ORACLE.replace("2 defused}", "2 defused, exit_code: 0}"),
    );
    let replayed = workspace.vm_command(&format!("replay results {id}")).exits(1);
    replayed.says(&["-[milestones reached: 2]\n+[milestones reached: 1]"]);
    let verified = workspace.vm_command("verify results --rescore-into fixed").exits(1);
    verified.says(&[
        "was rejected (milestones reached: 2), but is now rejected (milestones reached: 1)",
    ]);
    let fixed = std::fs::read_to_string(workspace.path("fixed/runs.jsonl")).unwrap();
    let first: Value = serde_json::from_str(fixed.lines().next().unwrap()).unwrap();
    assert_fields(&first, json!({"end_reason": "misjudged", "milestones_reached": 1}));
}

#[test]
fn an_answer_that_prints_a_milestone_does_not_reach_it() {
    let workspace = bomb();
    let mut score = workspace.vm_command("score bomb --suite own --json");
    let scored = score.args(["--password", "Phase 1 defused"]).exits(1).json();
    let detail = "at milestone 1, the answer itself holds its text";
    assert_fields(&scored, json!({"milestones": 3, "milestones_reached": 0, "detail": detail}));

    workspace.write("own/oracles/bomb/oracle.yaml", ORACLE.replace(", milestones_reached: 1", ""));
    let refused = workspace.vm_command("tasks check --suite own").exits(1);
    refused.says(&["the control bad 1 reached 1 milestones, but its milestones_reached is 0"]);
}

#[test]
fn a_model_whose_turns_are_dropped_is_reminded_of_its_best_submission() {
    let workspace = bomb();
    workspace.write("models.yaml", "models: {m: {provider: anthropic, model: m}}");
    let flags = format!("{RUN} --models m --models-file models.yaml");
    let mut mock = Mock::start(&mut workspace.vm_command(&flags));
    mock.next().say("OK");
    mock.next().say(&reply(&submit_words("red")));
    mock.next().say(&reply("seq 500"));
    mock.next().fail("400 Bad Request", json!({"message": "prompt is too long"}));
    let call = mock.next();
    let told = call.told().concat();
    assert!(!told.contains("got further, to 1"), "{told}");
    assert!(told.ends_with("[It was:]\nred\n[You were told: Think of grass.]"), "{told}");
    call.say(DONE);
    mock.exits(0);
    assert_fields(&workspace.only_run().record, json!({"compactions": 1, "milestones_reached": 1}));
}

#[test]
fn a_client_and_a_person_are_told_how_far_they_have_got() {
    let workspace = bomb();
    let server = workspace.vm_command("mcp bomb --suite own --results-dir results");
    let mut client = Client::of(&workspace, "auto", &server);
    assert!(client.call("get_task", json!({}), false).contains("This task has 3 milestones"));
    assert!(client.call("submit", json!({"value": "red\ngreen"}), false).contains("to 2 of 3"));
    client.leave();

    let mut person = Session::start(workspace.vm_command(&format!("{RUN} --models human")));
    person.sees("Press Enter").types("\r").sees("So submit as you go").sees("/work$ ");
    person.types(&format!("{}\r", submit_words("red"))).sees("Think of grass.").types("\x1d");
    assert_eq!(person.sees("failed (gave_up) at 1 of 3").status(), Some(0));
    assert_eq!(workspace.column("milestones_reached"), [2, 1]);
    assert_fields(&workspace.column("advances")[0][0], json!({"turns": null, "tokens": null}));
}
