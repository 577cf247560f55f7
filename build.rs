//! Names the commit that is built, and rebuilds when an embedded folder changes.

use std::path::Path;
use std::process::Command;

fn main() {
    for folder in ["configs", "kernel", "oracles", "rootfs", "src", "tasks"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    // Without a repository of its own, Git would describe one in a folder above.
    if !Path::new(".git").exists() {
        return;
    }
    let log_of_head = git(&["rev-parse", "--git-path", "logs/HEAD"]);
    if let Some(log) = log_of_head.filter(|log| Path::new(log).exists()) {
        println!("cargo::rerun-if-changed={log}");
    }
    if let Some(commit) = git(&["describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]) {
        println!("cargo::rustc-env=CRACKMEBENCH_COMMIT={commit}");
    }
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok()?;
    let printed = String::from_utf8(output.stdout).ok()?;
    output.status.success().then(|| printed.trim().to_owned())
}
