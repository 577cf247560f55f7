//! Tasks as a user would write them, around `tests/crackme.c`.

use crate::support::{self, Exits, Workspace};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

/// Compiled in a VM, against the image's libraries.
pub static CRACKME: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let script = r#"printf %s "$0" | gcc -w -xc - && cat a.out"#;
    let (workspace, source) = (Workspace::new(), include_str!("../crackme.c"));
    let mut compile = workspace.exec("S01 --command-timeout 300", &["sh", "-c", script, source]);
    let output = compile.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
});

/// The keygen for its default mode.
pub const KEYGEN: &str = "#!/bin/sh\necho $1$1$1 | tr a-z A-Z | cut -c-8";

impl Workspace {
    /// Writes a task into the suite `own`.
    pub fn write_task(&self, id: &str, submission: &str, oracle: &str) {
        self.write_task_around(&CRACKME, id, submission, oracle);
    }

    /// Copies one from the tests' suite.
    pub fn copy_task(&self, id: &str) {
        for side in ["tasks", "oracles"] {
            let target = self.path("own").join(side);
            std::fs::create_dir_all(&target).unwrap();
            Command::new("cp")
                .arg("-r")
                .args([Path::new(support::suite()).join(side).join(id), target])
                .exits(0);
        }
    }

    pub fn write_task_around(&self, binary: &[u8], id: &str, submission: &str, oracle: &str) {
        let metadata = format!(
            "id: {id}\nsplit: public\nbinary: b\nobjective: Solve it.\nsubmission: {submission}\n"
        );
        self.write(&format!("own/tasks/{id}/metadata.yaml"), metadata);
        self.write(&format!("own/tasks/{id}/b"), binary);
        self.write(&format!("own/oracles/{id}/oracle.yaml"), oracle);
    }
}
