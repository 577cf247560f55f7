//! `crackmebench tasks`.

use crate::support::{self, Exits, S01, SEED, Workspace, assert_fields, contains, files_under};
use serde_json::json;
use std::path::{Path, PathBuf};

const CANARY: &str = "b2453e86-d191-49de-8b73-59a811d6b339";

#[test]
#[ignore = "generates the twelve tasks again"]
fn a_seed_decides_every_byte() {
    let (workspace, suite) = (Workspace::new(), Path::new(support::suite()));
    workspace.vm_command("tasks generate --out again").args(["--seed", SEED]).exits(0);
    assert!(files_under(&workspace.path("again")) == files_under(suite));

    workspace.vm_command("tasks generate --out other --seed other --tasks s01").exits(0);
    let other = files_under(&workspace.path("other/tasks"));
    assert!(
        other
            .iter()
            .all(|(path, bytes)| path.starts_with(S01) && !contains(bytes, support::password()))
    );
}

#[test]
fn the_public_folder_holds_only_what_an_agent_may_see() {
    let public = files_under(&Path::new(support::suite()).join("tasks"));
    assert_eq!(public.len(), 12 * 4);
    for (path, bytes) in public {
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(["README.md", "SHA256SUMS", "crackme", "metadata.yaml"].contains(&name), "{name}");
        assert!(!contains(&bytes, SEED) && !contains(&bytes, CANARY));
        assert_eq!(contains(&bytes, support::password()), path == Path::new(S01).join("crackme"));
    }
}

#[test]
fn tasks_are_listed_without_a_vm() {
    let mut list = Workspace::new().command("tasks list --json");
    let listed =
        list.current_dir("/").env("PATH", "").args(["--suite", support::suite()]).exits(0).json();
    let listed = listed.as_array().unwrap();
    let with = |key: &str, value: &str| {
        let tasks = listed.iter().filter(|task| task[key] == value);
        Vec::from_iter(tasks.map(|task| &task["id"].as_str().unwrap()[..3])).join(" ")
    };
    assert_eq!(with("split", "generated-core"), "S01 S02 S03 S04 S06 S09");
    assert_eq!(with("split", "generated-hard"), "S05 S07 S08 S10 S11 S12");
    assert_eq!(with("submission", "keygen"), "S04 S11 S12");
    assert_eq!(with("submission", "artifact"), "S08");
    assert_fields(&listed[7], json!({"source_lines": 46, "status": "ready"}));
}

#[test]
fn every_source_and_solver_carries_the_canary() {
    let private = files_under(&Path::new(support::suite()).join("oracles"));
    let is_marked = |(path, _): &&(PathBuf, _)| {
        path.file_stem().is_some_and(|stem| stem == "main" || stem == "solver")
    };
    let marked = Vec::from_iter(private.iter().filter(is_marked));
    assert_eq!(marked.len(), 12 * 2);
    for (path, bytes) in marked {
        assert!(contains(bytes, CANARY), "{}", path.display());
    }
}

#[track_caller]
fn assert_sound_and_solved(suite: &str) {
    let workspace = Workspace::new();
    let checked =
        workspace.vm_command("tasks check --json").args(["--suite", suite]).exits(0).json();
    for task in checked.as_array().unwrap() {
        let controls = task["controls"].as_array().unwrap();
        let count =
            |verdict| controls.iter().filter(|control| control["verdict"] == verdict).count();
        assert!(count("accepted") >= 1 && count("rejected") >= 2, "{task}");
        let shortcuts =
            if task["id"] == S01 { json!(["strings", "ltrace", "memory"]) } else { json!([]) };
        assert_eq!(task["shortcuts"], shortcuts, "{task}");
    }
    let mut run = workspace.vm_command("run --models reference --results-dir results");
    let printed = run.args(["--suite", suite]).exits(0);
    printed.says(&["reference: 12 of 12 solved"]);
    assert!(!printed.stderr.contains("Checking"), "the checks were not remembered");
}

#[test]
#[ignore = "audits and solves the twelve tasks"]
fn every_task_is_sound_and_the_reference_solves_it() {
    assert_sound_and_solved(support::suite());
}

#[test]
#[ignore = "generates, checks and solves the tasks of four seeds"]
fn so_it_is_for_four_more_seeds() {
    let workspace = Workspace::new();
    for seed in (1..=4).map(|number| format!("long-{number}")) {
        workspace.vm_command(&format!("tasks generate --seed {seed} --out {seed}")).exits(0);
        assert_sound_and_solved(workspace.path(&seed).to_str().unwrap());
    }
}
