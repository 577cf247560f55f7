//! `crackmebench exec`.

use crate::support::{Exits, Workspace};

#[test]
fn streams_and_the_exit_status_pass_through() {
    let workspace = Workspace::new();
    let input: Vec<u8> = (0..1_500_000u32).map(|index| (index % 253) as u8).collect();
    workspace.write("input", &input);
    // Whichever command comes first may have to make a snapshot, and says so on stderr.
    workspace.exec("S01", &["true"]).exits(0);
    let mut cat =
        workspace.exec("S01", &["sh", "-c", "cat; echo \"$0\" >&2; exit 42", "two words"]);
    let output = cat.stdin(std::fs::File::open(workspace.path("input")).unwrap()).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(42), &b"two words\n"[..]));
    assert!(output.stdout == input);
}

#[test]
fn a_timeout_and_a_missing_program_have_the_usual_statuses() {
    let workspace = Workspace::new();
    assert!(
        workspace
            .exec("S01 --command-timeout 1", &["sleep", "900"])
            .exits(124)
            .stderr
            .contains("timed out")
    );
    assert!(
        workspace.exec("S01", &["nonesuch"]).exits(127).stderr.contains("nonesuch could not start")
    );
}
