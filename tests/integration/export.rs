//! A real matrix, as a browser, other tools and a reviewer read it.

use crate::mock::{DONE, Mock};
use crate::resume::PRICED;
use crate::support::{self, Exits, S04, SEED, Workspace, contains, files_under, reply};
use serde_json::json;
use std::fs;
use std::process::Command;

const HOSTILE: &str = "</script><img src=x onerror=alert(1)>";

/// The reference passes both tasks. The mock's model fails one, and is quarantined on the other.
fn real_matrix() -> Workspace {
    let workspace = Workspace::new();
    workspace
        .write("models.yaml", format!("models:\n  m: {{model: m, max_retries: 1, {PRICED}}}\n"));
    let mut mock = Mock::start(
        &mut workspace.run("--models m,reference --models-file models.yaml --tasks S01,S04"),
    );
    let fail = |mock: &mut Mock| {
        mock.next().fail("500 Internal Server Error", json!({"message": HOSTILE}))
    };
    mock.next().say("OK");
    fail(&mut mock);
    mock.next().say("no JSON");
    mock.next().say(&reply(&format!("echo '{HOSTILE}'; {}", support::submit_password("wrong"))));
    mock.next().say(DONE);
    (0..2).for_each(|_| fail(&mut mock));
    mock.exits(3).says(&["Report: results/report/index.html"]);
    workspace
}

fn names_in(workspace: &Workspace, folder: &str) -> Vec<String> {
    let files = files_under(&workspace.path(folder));
    files.iter().map(|(path, _)| format!("{folder}/{}", path.display())).collect()
}

fn export_each_format(workspace: &Workspace) {
    for format in ["inspect", "atif", "croissant"] {
        workspace.command(&format!("export results --format {format} --out {format}")).exits(0);
    }
}

#[test]
#[ignore = "starts large Python programs a dozen times"]
fn three_validators_accept_the_exports_of_a_real_matrix() {
    let workspace = real_matrix();
    export_each_format(&workspace);
    check_inspect(&workspace);
    let trajectories = names_in(&workspace, "atif");
    assert_eq!(trajectories.len(), 4);
    for path in trajectories {
        workspace.reader("python -m harbor.utils.trajectory_validator").arg(path).exits(0);
    }
    check_croissant(&workspace);
}

#[test]
fn a_browser_and_a_reviewer_read_a_real_matrix_and_no_export_has_a_seed() {
    let workspace = real_matrix();
    let mut browser = workspace.reader("python -c");
    browser.args([include_str!("../page_check.py"), "results/report/index.html", HOSTILE]).exits(0);

    export_each_format(&workspace);
    workspace
        .command("export results --format atif --out atif")
        .exits(2)
        .says(&["not an empty folder"]);

    let oracle = fs::read_to_string(support::private_file(S04, "oracle.yaml")).unwrap();
    let username_seed =
        oracle.split(|c: char| !c.is_ascii_hexdigit()).find(|word| word.len() == 64).unwrap();
    for folder in ["inspect", "atif", "croissant", "results/report"] {
        for (path, bytes) in files_under(&workspace.path(folder)) {
            assert!(
                !contains(&bytes, SEED) && !contains(&bytes, username_seed),
                "{}",
                path.display()
            );
        }
    }
    check_review(&workspace);
}

fn check_inspect(workspace: &Workspace) {
    let logs = names_in(workspace, "inspect");
    let listed = workspace.reader("inspect log list --log-dir inspect").exits(0);
    assert!(
        logs.len() == 2 && logs.iter().all(|log| listed.stdout.contains(&log["inspect/".len()..]))
    );
    let mut scores = Vec::new();
    for log in logs {
        let header = workspace.reader("inspect log dump --header-only").arg(&log).exits(0).json();
        assert_eq!(header["results"]["total_samples"], 2);
        let whole = workspace.reader("inspect log dump").arg(&log).exits(0).json();
        let score = |sample: &serde_json::Value| {
            sample["scores"]["oracle"]["value"].as_str().unwrap_or("none").to_owned()
        };
        scores.extend(whole["samples"].as_array().unwrap().iter().map(score));
    }
    scores.sort();
    assert_eq!(scores, ["C", "C", "I", "none"]);
}

fn check_croissant(workspace: &Workspace) {
    let croissant = |words| {
        workspace.reader(&format!("mlcroissant {words} --jsonld croissant/croissant.json")).exits(0)
    };
    let validated = croissant("validate").stderr;
    assert!(!validated.to_lowercase().contains("warning"), "{validated}");
    croissant("load --record_set runs --num_records 4").says(&["provider_error", "solved"]);
    croissant("load --record_set groups --num_records 1").says(&["generated-core"]);
    Command::new("sha256sum")
        .args(["--check", "SHA256SUMS"])
        .current_dir(workspace.path("croissant"))
        .exits(0);
}

fn check_review(workspace: &Workspace) {
    let backend = support::backend();
    workspace
        .command(&format!("export results --format review --out review --backend {backend}"))
        .exits(0);
    let stranger = Workspace::new();
    fs::rename(workspace.path("review"), stranger.path("bundle")).unwrap();
    let verify = || stranger.command(&format!("verify bundle --backend {backend}"));
    verify().exits(0).says(&["bundle/suites/seed-1", "Submissions scored again: 3"]);
    let report = |workspace: &Workspace, folder| {
        workspace.command(&format!("report {folder} --json")).exits(0).json()
    };
    assert_eq!(report(&stranger, "bundle"), report(workspace, "results"));
    stranger.write(&format!("bundle/suites/seed-1/oracles/{S04}/main.c"), "changed");
    verify().exits(1).says(&["main.c does not have the digest"]);
}
