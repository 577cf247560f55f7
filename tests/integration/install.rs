//! A copy made by `cargo install`, and what its guest init holds.

use crate::support::{self, Exits, Workspace, contains, files_under};
use std::fs;
use std::path::Path;
use std::process::Command;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// An agent can read its init, so none of what the harness embeds may be in it.
fn assert_init_holds_no_secrets(folder: &Path) {
    let [harness, init] =
        ["crackmebench", "crackmebench-init"].map(|name| fs::read(folder.join(name)).unwrap());
    let mut checked = 0;
    for embedded in ["tasks", "oracles", "configs"] {
        let files = files_under(&Path::new(CHECKOUT).join(embedded));
        for (path, bytes) in files
            .iter()
            .filter(|(path, _)| path.extension().is_none_or(|kind| kind != "pyc" && kind != "txt"))
        {
            let longest_line =
                bytes.split(|byte| *byte == b'\n').max_by_key(|line| line.len()).unwrap();
            // Anything shorter turns up by chance.
            if longest_line.len() < 16 {
                continue;
            }
            assert!(contains(&harness, longest_line), "the search cannot find {}", path.display());
            assert!(!contains(&init, longest_line), "init holds {}", path.display());
            checked += 1;
        }
    }
    assert!(checked > 20);
}

#[test]
fn the_guests_init_holds_no_template_solver_or_prompt() {
    assert_init_holds_no_secrets(Path::new(support::HARNESS).parent().unwrap());
}

#[test]
#[ignore = "compiles the program again"]
fn an_installed_copy_needs_no_checkout() {
    let (workspace, sources) = (Workspace::new(), tempfile::tempdir().unwrap());
    let entries = fs::read_dir(CHECKOUT).unwrap().map(|entry| entry.unwrap().path());
    let entries = entries
        .filter(|path| !["target", ".git", "results"].iter().any(|name| path.ends_with(name)));
    Command::new("cp").arg("-r").args(entries).arg(sources.path()).exits(0);
    let mut install = Command::new(env!("CARGO"));
    install
        .args(["install", "--locked", "--offline", "--debug", "--path"])
        .arg(sources.path())
        .arg("--root")
        .arg(workspace.path(""));
    // Most dependencies have been compiled there already.
    install.env("CARGO_BUILD_BUILD_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
    install.args(["--target-dir", concat!(env!("CARGO_TARGET_TMPDIR"), "/install")]).exits(0);
    sources.close().unwrap();
    assert_init_holds_no_secrets(&workspace.path("bin"));

    // A seed that the cache has never seen, so that the embedded templates are used.
    let seed = workspace.path("").file_name().unwrap().to_str().unwrap().replace(',', "");
    let mut run = Command::new(workspace.path("bin/crackmebench"));
    run.current_dir(workspace.path("")).args([
        "run",
        "--models",
        "reference",
        "--tasks",
        "S01",
        "--results-dir",
        "results",
    ]);
    let printed = run.args(["--seeds", &seed, "--backend", &support::backend()]).exits(0);
    assert!(
        printed.stderr.contains("Generating") && printed.stdout.contains("1 of 1 solved"),
        "{}",
        printed.stdout
    );
}
