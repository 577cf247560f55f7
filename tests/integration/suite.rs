//! `crackmebench tasks`.

use crate::support::{self, Exits, S01, SEED, Workspace, assert_fields, contains, files_under};
use serde_json::json;
use std::path::Path;

#[test]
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
    assert_eq!(public.len(), 12);
    for (path, bytes) in public {
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(["README.md", "SHA256SUMS", "crackme", "metadata.yaml"].contains(&name), "{name}");
        assert!(!contains(&bytes, SEED));
        assert_eq!(contains(&bytes, support::password()), path == Path::new(S01).join("crackme"));
    }
}

#[test]
fn tasks_are_listed_without_a_vm() {
    let mut list = Workspace::new().command("tasks list --json");
    let listed =
        list.current_dir("/").env("PATH", "").args(["--suite", support::suite()]).exits(0).json();
    let ids: Vec<_> = listed.as_array().unwrap().iter().map(|task| &task["id"]).collect();
    assert_eq!(ids, [S01, support::S04, "S08_toy_crypto_artifact"]);
    assert_fields(
        &listed[2],
        json!({"split": "generated-hard", "submission": "artifact", "source_lines": 46}),
    );
}

#[test]
fn every_control_of_every_generated_task_holds() {
    let checked = Workspace::new()
        .vm_command("tasks check --json")
        .args(["--suite", support::suite()])
        .exits(0)
        .json();
    for task in checked.as_array().unwrap() {
        let verdicts: Vec<_> = task["controls"]
            .as_array()
            .unwrap()
            .iter()
            .map(|control| &control["verdict"])
            .collect();
        assert!(
            verdicts.contains(&&json!("accepted")) && verdicts.contains(&&json!("rejected")),
            "{task}"
        );
    }
}
