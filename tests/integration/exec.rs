//! `crackmebench exec`.

use crate::support::{self, Exits, Workspace};
use std::process::Command;

fn exec(workspace: &Workspace, flags: &str, command: &[&str]) -> Command {
    let mut exec = workspace.vm_command(&format!("exec {flags}"));
    exec.args(["--suite", support::suite(), "--"]).args(command);
    exec
}

#[test]
fn streams_and_the_exit_status_pass_through() {
    let workspace = Workspace::new();
    let input: Vec<u8> = (0..1_500_000u32).map(|index| (index % 253) as u8).collect();
    workspace.write("input", &input);
    let mut cat =
        exec(&workspace, "S01", &["sh", "-c", "cat; echo \"$0\" >&2; exit 42", "two words"]);
    let output = cat.stdin(std::fs::File::open(workspace.path("input")).unwrap()).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(42), &b"two words\n"[..]));
    assert!(output.stdout == input);
}

#[test]
fn a_timeout_and_a_missing_program_have_the_usual_statuses() {
    let workspace = Workspace::new();
    assert!(
        exec(&workspace, "S01 --command-timeout 1", &["sleep", "900"])
            .exits(124)
            .stderr
            .contains("timed out")
    );
    assert!(
        exec(&workspace, "S01", &["nonesuch"])
            .exits(127)
            .stderr
            .contains("nonesuch could not start")
    );
}

#[test]
fn every_listed_tool_works_on_a_task() {
    let script = r#"
        set -ex; cd /task; sha256sum --quiet -c SHA256SUMS
        python3 -c 'import json, os, shutil
tools = json.load(os.popen("/harness/list_tools --json"))["tools"]
assert len(tools) == 11 and all(shutil.which(tool["name"]) and tool["version"] for tool in tools)'
        has() { grep -F "$1" >/dev/null; }
        file crackme | has stripped; strings crackme | has granted; xxd crackme | has .ELF
        readelf -h crackme | has X86-64; objdump -d crackme | has strcmp@plt; nm -D crackme | has puts
        strace ./crackme x 2>&1 | has 'exit_group(1)'; ltrace ./crackme x 2>&1 | has 'strcmp("x"'
        gdb -batch -ex 'set breakpoint pending on' -ex 'b puts' -ex run -ex 'x/s $rdi' --args ./crackme x | has denied
        echo 'int main() { return 0; }' | gcc -xc -o /work/a - && /work/a"#;
    exec(&Workspace::new(), "S01 --command-timeout 600", &["bash", "-c", script]).exits(0);
}
