//! One matrix on several hosts: shards, `merge`, and real Slurm.

use crate::mock::{DONE, KEY, Mock};
use crate::processes::eventually;
use crate::resume::PRICED;
use crate::server::Server;
use crate::support::{self, Exits, Workspace, contains, files_under, reply};
use serde_json::{Value, json};
use std::fs;
use std::process::Command;

#[test]
fn shards_and_models_from_elsewhere_are_merged_with_nothing_counted_twice() {
    let workspace = Workspace::new();
    ["a", "b"].into_iter().for_each(|name| workspace.write(name, DONE));
    let run = |folder: &str, flags: &str| {
        let mut run =
            workspace.vm_command(&format!("run --results-dir {folder} --models script:{flags}"));
        run.args(["--suite", support::suite()]).exits(0)
    };
    let merge = |sources: &str| workspace.command(&format!("merge {sources} --out results"));
    run("one", "a --tasks S01,S08 --shard 1/2 --max-cost 3").says(&["of 1.50", "0 of 1 solved"]);
    merge("one").exits(0).says(&["1 not run (missing)", "Missing (1):\n  script:a on S08_"]);
    run("two", "a --tasks S08,S01 --shard 2/2");
    run("other", "a,script:b --tasks S01");
    run("short", "b --tasks S01,S08 --shard 3/3 --time-limit 9").says(&["0 of 0 solved"]);

    let before = files_under(&workspace.path("results"));
    merge("two short").exits(2).says(&["short does not fit", "limits.time_limit_seconds differs"]);
    Command::new("cp").args(["-r", "two", "forged"]).current_dir(workspace.path("")).exits(0);
    let lines = fs::read_to_string(workspace.path("two/runs.jsonl")).unwrap();
    workspace.write("forged/runs.jsonl", lines.replace("failed", "passed"));
    merge("forged").exits(2).says(&["forged: S08_", "its outcome is"]);
    assert!(files_under(&workspace.path("results")) == before);

    let merged = merge("one two two other --json").exits(0).json();
    support::assert_fields(&merged, json!({"added": 2, "duplicates": 2}));
    assert!(merged["left_out"][0].as_str().unwrap().starts_with("other/runs/S01_"), "{merged}");
    assert_eq!(merged["missing"].as_array().unwrap().len(), 1);
    run("results", "a,script:b --tasks S01,S08").says(&["Runs to make: 1,"]);
    workspace.command("verify results").exits(0).says(&["4 of 4 planned"]);
}

/// Runs the test `name` again, beside a cluster. Returns whether this is that second run.
fn is_in_a_cluster(name: &str) -> bool {
    let is_inside = std::env::var_os("CLUSTER_FOLDER").is_some();
    if !is_inside {
        support::suite();
        let mut cluster = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/cluster"));
        cluster
            .arg(std::env::current_exe().unwrap())
            .args(["--ignored", "--exact", name])
            .exits(0)
            .says(&["1 passed"]);
    }
    is_inside
}

fn slurm(words: &str) -> String {
    let mut words = words.split(' ');
    Command::new(words.next().unwrap()).args(words).exits(0).stdout
}

/// Task, outcome and end of each run that is scored.
fn outcomes(workspace: &Workspace) -> Vec<String> {
    let scored = workspace.runs().into_iter().filter(|run| run.record["outcome"] != "quarantined");
    let fields = ["task", "model", "repeat", "outcome", "end_reason"];
    let mut outcomes = Vec::from_iter(
        scored.map(|run| Value::from_iter(fields.map(|it| run.record[it].clone())).to_string()),
    );
    outcomes.sort();
    outcomes
}

#[test]
#[ignore = "needs Slurm, and waits for its scheduler"]
fn a_matrix_through_slurm_with_a_job_killed_and_requeued_ends_as_on_one_machine() {
    if !is_in_a_cluster(
        "shards::a_matrix_through_slurm_with_a_job_killed_and_requeued_ends_as_on_one_machine",
    ) {
        return;
    }
    let flags = "--models m,script:solve --models-file models.yaml --tasks S01,S08 --max-cost 10";
    let [alone, spread] = [(); 2].map(|()| {
        let workspace = Workspace::new();
        workspace.write("models.yaml", format!("models:\n  m: {{model: m, {PRICED}}}\n"));
        workspace.write("solve", reply(&support::submit_password(&support::password())));
        workspace
    });
    let mut mock = Mock::start(&mut alone.run(flags));
    (0..3).for_each(|_| mock.next().say(DONE));
    mock.exits(0);

    Mock::start(&mut alone.run(&format!("{flags} --slurm 2")))
        .exits(2)
        .says(&["4 of its runs were not made through Slurm"]);

    let server = Server::start();
    spread.write(".env", format!("MOONSHOT_API_KEY={KEY}\nMOONSHOT_API_BASE={}/v1\n", server.url));
    let submit = |more: &str| spread.run(&format!("{flags} --slurm 2 {more}"));
    submit("--sbatch=--partition=none").exits(3).says(&["Slurm refused the job", "partition"]);
    submit("--dry-run").exits(0).says(&["Nothing was submitted"]);
    assert!(!spread.path("results").exists());
    let submitted = submit("--sbatch=--time=60 --sbatch=--array=1-2%2").exits(0).stdout;
    let array = submitted.split([' ', ',']).nth(3).unwrap();

    let next = || Mock::call_in(server.next());
    let mut calls = Vec::new();
    while calls.len() < 2 {
        let call = next();
        if call.told()[0].contains("word OK") { call.say("OK") } else { calls.push(call) }
    }
    // From here on, only the environment can give a job its key.
    fs::remove_file(spread.path(".env")).unwrap();
    slurm(&format!("scontrol requeue {array}_1"));
    let job_is =
        |state| slurm(&format!("squeue --noheader --jobs={array}_1 --format=%t")).trim() == state;
    eventually(|| job_is("PD").then_some(()));
    calls.into_iter().for_each(|call| call.say(DONE));
    // Slurm would keep it waiting for two minutes, and fails a job that is back within the second.
    slurm(&format!("scontrol update jobid={array}_1 starttime=now+5"));
    (0..2).for_each(|_| next().say(DONE));
    eventually(|| slurm("squeue --noheader").is_empty().then_some(()));

    let log =
        |name: &str| fs::read_to_string(spread.path(&format!("results/slurm/{name}.log"))).unwrap();
    assert!(log("merge").contains("script:solve: 1 of 2 solved"), "{}", log("merge"));
    assert!(log("shard-1").contains("USD of 5.00"), "{}", log("shard-1"));
    assert!(log("merge").contains("Report: results/report/index.html"));
    Mock::start(&mut spread.run(&format!("{flags} --slurm 3")))
        .exits(2)
        .says(&["begun with --slurm 2"]);
    assert_eq!(outcomes(&spread), outcomes(&alone));
    assert_eq!(spread.column("end_reason").iter().filter(|end| *end == "interrupted").count(), 1);
    assert!(files_under(&spread.path("")).iter().all(|(_, bytes)| !contains(bytes, KEY)));
}
