//! `crackmebench tasks audit`.

use crate::support::{self, Exits, Workspace};
use serde_json::Value;

fn audit(flags: &str, status: i32) -> Value {
    let mut audit = Workspace::new().vm_command(&format!("tasks audit --json {flags}"));
    audit.current_dir("/").args(["--suite", support::suite()]).exits(status).json()
}

/// Each as `solver:result`.
fn results(trials: &Value) -> String {
    let text = |trial: &Value, key: &str| trial[key].as_str().unwrap().to_owned();
    let result = |trial| format!("{}:{}", text(trial, "solver"), text(trial, "result"));
    Vec::from_iter(trials.as_array().unwrap().iter().map(result)).join(" ")
}

#[test]
fn each_solver_opens_its_control_and_says_what_it_did_with_the_task() {
    let audited = audit("--tasks S01 --solvers strings,strace", 0);
    assert_eq!(results(&audited["controls"]), "strings:opened strace:opened");
    assert_eq!(results(&audited["trials"]), "strings:opened strace:held");
}

#[test]
fn a_solver_that_cannot_open_its_control_proves_nothing() {
    let audited = audit("--tasks S02 --solvers angr --time-limit 1", 1);
    assert_eq!(results(&audited["trials"]), "angr:held");
    assert!(audited["problems"][0].as_str().unwrap().contains("proves nothing"), "{audited}");
}

#[test]
#[ignore = "runs angr and two other searches under emulation"]
fn every_solver_opens_its_control_for_every_type_of_submission() {
    let audited = audit("--tasks S01,S04,S08 --time-limit 180", 0);
    let controls = results(&audited["controls"]);
    assert_eq!(controls.matches(":opened").count(), 20, "{controls}");
    assert!(results(&audited["trials"]).contains("angr:opened"), "{audited}");
}
