//! The paper's public tasks: `crackmebench tasks fetch`, from a server on loopback or from files.
//!
//! None of their programs can be shipped. P03's hash is unknown, so one of its size stands in.

use crate::server::Server;
use crate::support::{self, Exits, Workspace, assert_fields, files_under};
use serde_json::{Value, json};
use std::io::{Cursor, Write};
use std::process::Command;
use zip::unstable::write::FileOptionsExt;

const P01_BYTES: usize = 14_736;
const P03_BYTES: usize = 320_192;

fn program(bytes: usize) -> Vec<u8> {
    let mut program = std::fs::read("/bin/true").unwrap();
    program.resize(bytes, 0);
    program
}

/// Locked, as crackmes.one's are.
fn download(name: &str, program: &[u8]) -> Vec<u8> {
    let options = zip::write::SimpleFileOptions::default();
    let options = options.with_deprecated_encryption(b"crackmes.one").unwrap();
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in [("solution.txt", &b"a spoiler"[..]), (name, program)] {
        archive.start_file(name, options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn command(workspace: &Workspace, words: &str) -> Command {
    let mut command = workspace.command(words);
    command.env("CRACKMEBENCH_HOME", workspace.path("cache"));
    command
}

fn statuses(workspace: &Workspace) -> Value {
    let listed = command(workspace, "tasks list --tasks P01,P03,P06 --json").exits(0).json();
    listed.as_array().unwrap().iter().map(|task| task["status"].clone()).collect()
}

#[test]
fn a_download_keeps_only_the_challenge_and_one_failure_stops_no_other() {
    let (workspace, server) = (Workspace::new(), Server::start());
    let words = format!("tasks fetch --tasks P01,P03 --mirror {}", server.url);
    let serving = std::thread::spawn(move || {
        server.next().respond("200 OK", download("Wrieyster", &program(P01_BYTES)));
        let request = server.next();
        assert!(request.head.starts_with("get /download/crackme/69a07e02fb7f76ef92045c40 "));
        request.respond("200 OK", download("d/SirCrackaLot", &program(P03_BYTES)));
    });
    let printed = command(&workspace, &words).exits(3);
    serving.join().unwrap();
    printed.says(&["Wrieyster has 14736 bytes and the SHA-256", "FAILED", "only size checked"]);
    let kept = files_under(&workspace.path("cache/v1/challenges"));
    assert!(kept == [("P03_sircrackalot/SirCrackaLot".into(), program(P03_BYTES))]);
    assert_eq!(statuses(&workspace), json!(["not_fetched", "ready", "unscorable"]));
}

#[test]
fn an_import_takes_all_of_its_files_or_none() {
    let workspace = Workspace::new();
    workspace.write("good.zip", download("SirCrackaLot", &program(P03_BYTES)));
    workspace.write("altered.zip", download("Wrieyster", &program(P01_BYTES)));
    workspace.write("escapes.zip", download("../SirCrackaLot", &program(P03_BYTES)));
    for (file, cause) in [("altered.zip", "070f760ebce0"), ("escapes.zip", "escapes the archive")] {
        command(&workspace, &format!("tasks fetch good.zip {file}")).exits(2).says(&[file, cause]);
        assert_eq!(statuses(&workspace)[1], "not_fetched");
    }
    command(&workspace, "tasks fetch good.zip").exits(0).says(&["P03_sircrackalot"]);
    assert_eq!(statuses(&workspace)[1], "ready");
    workspace.write("other", [program(P03_BYTES - 1), vec![1]].concat());
    command(&workspace, "tasks fetch other").exits(2).says(&["holds another SirCrackaLot"]);
}

#[test]
fn a_run_names_the_missing_tasks_and_skips_them_only_when_asked() {
    let (workspace, cache) = (Workspace::new(), support::spare_cache());
    let run = |flags: &str| {
        let mut run = workspace.run(&format!("--models reference {flags}"));
        run.env("CRACKMEBENCH_HOME", cache.path());
        run
    };
    workspace.write("all", include_str!("../../configs/v0_all_tasks.txt"));
    let printed = run("--tasks-file all").exits(2);
    printed.says(&["tasks fetch --tasks P01_toronto_c", "P06_almost_impossible: it is said"]);
    assert_eq!(printed.stderr.matches("\n  P0").count(), 8);
    assert!(!workspace.path("results").exists());

    let printed = run("--tasks P01,S01 --skip-unavailable").exits(0);
    printed.says(&["1 of 1 solved", "Skipped:\n  P01_toronto_c"]);
    let matrix = std::fs::read(workspace.path("results/matrix.json")).unwrap();
    let matrix: Value = serde_json::from_slice(&matrix).unwrap();
    assert_fields(&matrix["skipped"][0], json!({"task": "P01_toronto_c"}));
}
