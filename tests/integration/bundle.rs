//! `crackmebench image export` and `import`.

use crate::support::{self, Exits, HARNESS, Workspace, assert_fields, files_under};
use serde_json::json;
use sha2::{Digest, Sha256};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;

const VMM: [(&str, &str); 2] = [("firecracker", "#!/bin/false\n"), ("jailer", "#!/bin/true\n")];

/// Exports the tests' suite and stand-ins for the VMM. Returns the flags that vouch for those.
fn export(workspace: &Workspace) -> String {
    for (name, script) in VMM {
        workspace.write_program(name, script);
    }
    let mut export = workspace.command("image export bundle");
    export.env("PATH", workspace.search_path()).args(["--suite", support::suite()]).exits(0);
    format!("--vmm-sha256 {}", VMM.map(|(_, script)| hex::encode(Sha256::digest(script))).join(","))
}

/// With an empty cache, in a network namespace that has no network.
fn air_gapped(workspace: &Workspace, words: &str) -> Command {
    let mut command = Command::new("unshare");
    command.args(["--map-current-user", "--net", HARNESS]).args(words.split(' '));
    command.current_dir(workspace.path("")).env("CRACKMEBENCH_HOME", workspace.path("cache"));
    command
}

fn run_air_gapped(workspace: &Workspace, flags: &str, expected: &str) {
    let run = format!("run --models reference --backend emulated --results-dir results {flags}");
    air_gapped(workspace, &run).exits(0).says(&[expected]);
}

#[test]
#[ignore = "copies and hashes the image several times"]
fn a_bundle_is_checked_and_then_needs_no_network() {
    let workspace = Workspace::new();
    let import = format!("image import bundle {}", export(&workspace));
    let refused = |words: &str, expected: &[&str]| {
        air_gapped(&workspace, words).exits(2).says(expected);
        assert_eq!(files_under(&workspace.path("cache")), [("v1/in-use".into(), Vec::new())]);
        assert!(!workspace.path("suites").exists());
    };
    refused("image import bin/jailer", &["bin/jailer", "not a bundle"]);
    refused("image import bundle", &["firecracker has the SHA-256", "--vmm-sha256"]);
    refused(&format!("{import} --sha256 {}", "0".repeat(64)), &["not the expected"]);

    let bundle = File::options().read(true).write(true).open(workspace.path("bundle")).unwrap();
    let (mut byte, within_the_image) = ([0], 100 << 20);
    bundle.read_exact_at(&mut byte, within_the_image).unwrap();
    bundle.write_all_at(&[!byte[0]], within_the_image).unwrap();
    refused(&import, &["image.erofs\" is damaged"]);
    bundle.write_all_at(&byte, within_the_image).unwrap();

    air_gapped(&workspace, &import).exits(0);
    assert!(
        files_under(&workspace.path("suites/suite")) == files_under(Path::new(support::suite()))
    );
    let here = workspace.command("image list --json").exits(0).json();
    let there = air_gapped(&workspace, "image list --json").exits(0).json();
    assert_fields(&there[0], json!({"state": "imported", "sha256": here[0]["sha256"]}));
    assert!(there[0]["packages"]["python:angr"].is_string());
    run_air_gapped(&workspace, "--suite suites/suite --tasks S02", "1 of 1 solved");

    air_gapped(&workspace, "image forget default").exits(0);
    assert_eq!(
        air_gapped(&workspace, "image list --json").exits(0).json()[0]["state"],
        "not built"
    );
}

#[test]
#[ignore = "generates and solves twelve tasks"]
fn an_imported_bundle_runs_the_demo() {
    let workspace = Workspace::new();
    air_gapped(&workspace, &format!("image import bundle {}", export(&workspace))).exits(0);
    run_air_gapped(&workspace, "--seeds dev", "12 of 12 solved");
}
