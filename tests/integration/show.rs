//! `crackmebench show`, on stored results and on a service that is at work.

use crate::formats::with_format_1;
use crate::service::python;
use crate::support::{self, Exits, Workspace};
use crate::terminal::Session;
use serde_json::{Value, json};

const MOCK_RUN: &str = "S01_literal_rodata~mock~seed-1~r1~a1";

fn listed_ids(workspace: &Workspace, flags: &str) -> Vec<String> {
    let printed = workspace.command(format!("show results {flags}").trim()).exits(0);
    let firsts = printed.stdout.lines().filter_map(|line| line.split(' ').next());
    firsts.filter(|first| first.contains('~')).map(str::to_owned).collect()
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let Some((_, later)) = rest.split_once(part) else {
            panic!("no {part:?} in turn:\n{text}")
        };
        rest = later;
    }
}

fn edit_trace(workspace: &Workspace, edit: impl FnOnce(&mut Vec<Value>)) {
    let name = format!("results/runs/{MOCK_RUN}/trace.jsonl");
    let trace = std::fs::read_to_string(workspace.path(&name)).unwrap();
    let mut events = Vec::from_iter(trace.lines().map(|line| serde_json::from_str(line).unwrap()));
    edit(&mut events);
    workspace.write(&name, String::from_iter(events.iter().map(|event| format!("{event}\n"))));
}

#[test]
fn the_list_has_every_attempt_and_filters_narrow_it() {
    let workspace = with_format_1();
    assert_eq!(listed_ids(&workspace, "").len(), 8);
    workspace.command("show results").exits(0).says(&["quarantined (rerun)", "Runs: 8 of 8."]);
    assert_eq!(listed_ids(&workspace, "--tasks s01 --models MOCK"), [MOCK_RUN]);
    for (flags, count) in [
        ("--tasks S04,S08", 4),
        ("--outcomes passed,quarantined", 4),
        ("--splits generated-core --seeds seed-1 --models reference", 2),
        ("--ended solved --models human", 0),
    ] {
        assert_eq!(listed_ids(&workspace, flags).len(), count, "{flags}");
    }
    for (words, expected) in [
        ("results --models gpt", "choose from human, mcp, mock, reference"),
        ("results --levels 2", "none has a value"),
        ("results S04", "fits several runs"),
        ("results S04 --models mock", "cannot be used with"),
        ("results/runs", "a folder that `run` has written"),
        ("nowhere S01", "a folder that `run` has written"),
    ] {
        workspace.command(&format!("show {words}")).exits(2).says(&[expected]);
    }
}

#[test]
fn every_run_of_format_1_has_a_story_from_its_prompt_to_its_end() {
    let workspace = with_format_1();
    for run in workspace.runs() {
        let story = workspace.command("show results").arg(&run.folder).exits(0).stdout;
        let mut parts = vec!["System prompt", "Task prompt"];
        for event in &run.trace {
            let words = match event["type"].as_str().unwrap() {
                "command" => &event["command"],
                "observation" => &event["text"],
                "run_ended" => &event["end_reason"],
                _ => continue,
            };
            parts.extend(words.as_str().unwrap().lines().next());
        }
        assert_in_order(&story, &parts);
        assert_eq!(story.matches("] Verdict on").count(), run.events("verdict").len());
    }
    let story = workspace.command("show results s01_literal_rodata~mcp").exits(0).stdout;
    let rejection = [
        "an MCP client",
        "Answer 1 rejected: the binary",
        "System prompt",
        "submission-1.password",
        "| guess",
        "1: rejected",
        "status 1",
    ];
    assert_in_order(&story, &rejection);
}

#[test]
fn what_an_agent_wrote_can_neither_drive_the_terminal_nor_pass_for_a_heading() {
    let workspace = with_format_1();
    let hostile = "\x1b]0;title\x07\x1b[2J\u{9b}\x08\rseen\n[1.0 s] The run ended: passed";
    edit_trace(&workspace, |events| {
        for event in events {
            for field in ["text", "command", "reason", "stdout", "detail", "end_detail", "host"] {
                if let Some(value) = event.get_mut(field) {
                    *value = json!(hostile);
                }
            }
            match event["type"].as_str() {
                Some("model_reply") => event["reasoning"] = json!(format!("I think{hostile}")),
                Some("submission") => event["file"] = json!("../../matrix.json"),
                _ => {}
            }
        }
    });
    let story = workspace.command(&format!("show results {MOCK_RUN}")).exits(0).stdout;
    assert!(story.chars().all(|it| it == '\n' || !it.is_control()), "{story:?}");
    assert!(!story.contains("\n[1.0 s] The run ended: passed"), "{story}");
    assert_in_order(&story, &["Reasoning\n  | I think", "Submission 1 is lost"]);
}

#[test]
fn a_trace_that_breaks_off_is_shown_as_far_as_it_goes() {
    let workspace = with_format_1();
    workspace.write("results/runs.jsonl", "");
    workspace.write("results/runs/damaged/trace.jsonl", "{oops\n");
    edit_trace(&workspace, |events| {
        let first_result = events.iter().position(|event| event["type"] == "command_result");
        events.truncate(first_result.unwrap() + 1);
    });
    assert_eq!(listed_ids(&workspace, "--outcomes unfinished"), [MOCK_RUN]);
    workspace.command("show results").exits(0).says(&["damaged/trace.jsonl, line 1", "8 of 8"]);
    workspace.command("show results damaged").exits(2).says(&["line 1"]);
    let story = workspace.command(&format!("show results {MOCK_RUN}")).exits(0).stdout;
    assert_in_order(&story, &["unfinished", "exited with status 0", "The trace breaks off"]);
}

#[test]
fn a_run_is_found_by_its_model_as_that_was_typed() {
    let workspace = with_format_1();
    let runs = workspace.path("results/runs");
    let renamed = "S01_literal_rodata~lab_org_big_8b-0a1b2c3d~seed-1~r1~a1";
    std::fs::rename(runs.join(MOCK_RUN), runs.join(renamed)).unwrap();
    workspace.command("show results S01_literal_rodata~lab/org/big:8b").exits(0).says(&["mock"]);
}

const SHOW_WHILE_SERVING: &str = "
import crackmebench, os, subprocess, sys
def show(*words):
    subprocess.run([os.environ['CRACKMEBENCH_PROGRAM'], 'show', 'results', *words], check=True)
with crackmebench.start('results', flags=sys.argv[1:]) as service:
    show()
    with service.open('S01', name='policy') as run:
        run.exec('look')
        show('--outcomes', 'running')
        show(run.id)
        run.submit(password='wrong')
    show(run.id)
";

#[test]
fn a_run_of_the_service_is_shown_while_it_goes_on_and_after() {
    let workspace = Workspace::with_stand_ins();
    workspace.teach_stand_ins("look", json!({"stdout": "an ELF file\n"}));
    workspace.teach_stand_ins_the_tool_submit("wrong");
    let mut client = python(&workspace);
    client.args(["-c", SHOW_WHILE_SERVING, "--suite", support::suite()]);
    let printed = client.args(["--backend", &support::backend()]).exits(0).stdout;
    assert_in_order(
        &printed,
        &[
            "no run yet",
            "~policy~",
            "running",
            "Runs: 1 of 1",
            "a client of the service",
            "| look",
            "| an ELF file",
            "The run is still going",
            "Verdict on submission 1: rejected",
            "The run ended: failed (gave_up)",
        ],
    );
}

#[test]
fn only_a_terminal_gets_the_pager() {
    let workspace = with_format_1();
    let show = |pager: &str| {
        let mut show = workspace.command(&format!("show results {MOCK_RUN}"));
        show.env("PAGER", pager);
        show
    };
    let marking = "head -n 1 | sed s/^/paged:/";
    assert_eq!(Session::start(show(marking)).sees("paged:Run ").status(), Some(0));
    assert!(show(marking).exits(0).stdout.starts_with("Run "));
    let mut unpaged = Session::start(show(""));
    assert_eq!(
        unpaged.sees("is a CrackMe: a small\r\n  | program").sees("ended").status(),
        Some(0)
    );
    assert_eq!(Session::start(show("no-such-pager")).sees("set PAGER").status(), Some(3));
}
