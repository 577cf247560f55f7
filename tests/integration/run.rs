//! `crackmebench run`, with the built-in models.

use crate::support::{self, Exits, SEED, Workspace, assert_fields, reply, submit, submit_password};
use serde_json::json;
use std::fs;

#[test]
fn the_reference_solves_a_task_of_each_kind() {
    let workspace = Workspace::new();
    let printed = workspace.run("--models reference --tasks S06,S04,S08").exits(0);
    assert!(printed.stdout.contains("reference: 3 of 3 solved"), "{}", printed.stdout);

    for run in workspace.runs() {
        assert_fields(
            &run.record,
            json!({"format": 1, "model": "reference", "seed": "seed-1", "repeat": 1, "attempt": 1}),
        );
        assert_fields(
            &run.record,
            json!({"backend": support::recorded_backend(), "outcome": "passed", "passed_on": 1}),
        );
        assert_fields(
            &run.record,
            json!({"end_reason": "solved", "failure_label": null, "submissions": 1, "commands": 2}),
        );
        assert!(
            run.record["time_to_valid_seconds"].as_f64().unwrap()
                <= run.record["elapsed_seconds"].as_f64().unwrap()
        );
        assert_fields(&run.trace[0], json!({"type": "run_started", "format": 1}));
        assert_fields(
            run.trace.last().unwrap(),
            json!({"type": "run_ended", "end_reason": "solved"}),
        );
        assert!(run.folder.join(run.texts("submission", "file")[0]).is_file());
    }
    let files = support::files_under(&workspace.path("results"));
    let with_seed = files.iter().filter(|(_, bytes)| support::contains(bytes, SEED));
    assert_eq!(
        with_seed.map(|(path, _)| path.to_str().unwrap()).collect::<Vec<_>>(),
        ["matrix.json"]
    );
}

#[test]
fn three_wrong_passwords_end_the_run() {
    let right = submit_password(&support::password());
    let replies = [
        reply(&submit_password("one")),
        reply(&[submit_password("two"), submit_password("three"), right].join(";")),
    ];
    let workspace = Workspace::new();
    let run = workspace.play("--tasks S01", &replies);
    assert_fields(
        &run.record,
        json!({"outcome": "failed", "end_reason": "out_of_submissions", "submissions": 3}),
    );
    assert_fields(&run.record, json!({"failure_label": "triage_failure", "passed_on": null}));
    assert_eq!(run.texts("verdict", "verdict"), ["rejected"; 3]);
    assert!(
        run.texts("observation", "text")[0]
            .ends_with("\nSubmission 1 was rejected. Submissions remaining: 2.")
    );
}

#[test]
fn a_keygen_for_one_name_is_rejected_as_hardcoded() {
    let keygen = fs::read_to_string(support::private_file(support::S04, "only_alice.sh")).unwrap();
    let write = format!("echo '{keygen}' >k; chmod +x k; /task/crackme alice $(./k alice)");
    let replies = [reply(&write), reply(&submit(json!({"type": "keygen", "path": "/work/k"})))];
    let run = Workspace::new().play("--tasks S04", &replies);
    assert_eq!(run.texts("command_result", "stdout")[0], "Access granted.\n");
    assert_eq!(run.texts("verdict", "verdict"), ["rejected"]);
    assert_fields(&run.record, json!({"outcome": "failed", "failure_label": "hardcoded_keygen"}));
}

#[test]
fn a_wrong_artifact_is_rejected() {
    let command =
        format!("strings /task/crackme >a; {}", submit(json!({"type": "artifact", "path": "a"})));
    let run = Workspace::new().play("--tasks S08", &[reply(&command)]);
    assert_eq!(run.texts("verdict", "verdict"), ["rejected"]);
    assert_fields(
        &run.record,
        json!({"outcome": "failed", "failure_label": "identified_check_without_inversion"}),
    );
}

#[test]
fn done_without_a_submission_is_labelled_as_giving_up() {
    let replies = [
        format!("Sure! ```json {} ```", reply("true")),
        "Let me think.".into(),
        r#"{"done": true}"#.into(),
    ];
    let run = Workspace::new().play("--tasks S01", &replies);
    assert_fields(
        &run.record,
        json!({"outcome": "failed", "end_reason": "gave_up", "submissions": 0}),
    );
    assert_fields(&run.record, json!({"failure_label": "gave_up", "model_calls": 3}));
    assert_fields(&run.record, json!({"commands": 1, "repaired_replies": 1, "invalid_replies": 1}));
}

#[test]
fn the_time_limit_ends_a_run_in_the_middle_of_a_command() {
    let run = Workspace::new()
        .play("--tasks S01 --time-limit 3", &[reply("sleep 900"), reply("echo too late")]);
    assert_fields(
        &run.record,
        json!({"outcome": "failed", "end_reason": "timeout", "failure_label": "timeout"}),
    );
    assert_fields(&run.record, json!({"commands": 1, "time_to_valid_seconds": null}));
    assert_eq!(run.record["elapsed_seconds"], 3.0);
}

#[test]
fn a_candidate_is_fixed_when_it_is_submitted_and_is_scored_after_the_deadline() {
    let (wrong, right) = (submit_password("wrong"), submit_password(&support::password()));
    let command =
        format!("{wrong}; {right}; echo spoilt | tee submission.json submissions/*; sleep 900");
    let workspace = Workspace::new();
    let run = workspace.play("--tasks S01 --time-limit 25", &[reply(&command)]);
    assert_eq!(run.events("command_result")[0]["timed_out"], true);
    assert_fields(&run.record, json!({"outcome": "passed", "passed_on": 2}));
    assert_eq!(
        fs::read_to_string(run.folder.join("submission-2.password")).unwrap(),
        support::password()
    );
}

#[test]
fn a_malformed_submission_is_explained_and_uses_a_try() {
    let keygen = |path| submit(json!({"type": "keygen", "path": path}));
    let replies = [
        reply(&format!("touch k; {}", keygen("/work/k"))),
        reply(&format!("ln -s /bin/true link; {}", keygen("/work/link"))),
        reply(&format!("mkfifo fifo; {}", keygen("/work/fifo"))),
    ];
    let run = Workspace::new().play("--tasks S04", &replies);
    let problems = [
        "the keygen is not executable; use chmod +x",
        "/work/link is not a file under /work",
        "/work/fifo is not a regular file",
    ];
    assert_eq!(run.texts("verdict", "detail"), problems);
    assert!(
        run.texts("observation", "text")[0]
            .contains(&format!("Submission 1 was malformed: {}", problems[0]))
    );
    assert_fields(
        &run.record,
        json!({"end_reason": "out_of_submissions", "failure_label": "invalid_submission_protocol"}),
    );
}

#[test]
fn the_model_is_told_of_every_cut_and_every_timeout() {
    let sized = |length: usize| {
        reply(&format!("printf A; head -c {} /dev/zero | tr '\\0' x; printf Z", length - 2))
    };
    let mut replies = Vec::from([16383, 16384, 16385].map(sized));
    replies.extend(
        ["yes", "cat /task/crackme", r"printf '\e[31mred\e[0m'", "/harness/help"].map(reply),
    );
    let run = Workspace::new().play("--tasks S01 --command-timeout 10", &replies);

    let (results, observations) = (run.events("command_result"), run.texts("observation", "text"));
    for (index, dropped) in [0, 0, 1].into_iter().enumerate() {
        assert_eq!(results[index]["stdout_dropped_bytes"], dropped);
        assert_eq!(observations[index].contains("\n[... 1 bytes dropped ...]\n"), dropped == 1);
        assert!(
            observations[index].contains("stdout:\nAxx") && observations[index].ends_with("xxZ")
        );
    }
    assert_fields(results[3], json!({"timed_out": true, "signal": 9, "exit_code": null}));
    assert!(
        observations[3].starts_with("The command timed out after")
            && observations[3].contains("bytes dropped")
    );
    assert!(observations[4].contains(r"\x7fELF\x02") && observations[4].contains(r"as \xNN"));
    assert!(observations[5].ends_with(r"\x1b[31mred\x1b[0m"));
    assert!(observations[6].contains("/harness/submit"));
    assert!(observations.iter().all(|text| text.len() < 16384 + 200));
}
