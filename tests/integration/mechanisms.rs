//! What makes each task hard must survive the optimiser.

use crate::support::{self, Exits, Workspace, contains};
use regex::Regex;
use std::fs;

fn private_text(task: &str, name: &str) -> String {
    fs::read_to_string(support::private_file(task, name)).unwrap()
}

fn password_of(task: &str) -> String {
    private_text(task, "oracle.yaml")
        .split("password: \"")
        .nth(1)
        .unwrap()
        .split('"')
        .next()
        .unwrap()
        .into()
}

/// Counts the instructions that match a pattern.
fn disassemble(task: &str) -> impl Fn(&str) -> usize + use<> {
    let objdump = ["objdump", "-d", "-Mintel", "-j.text", "--no-show-raw-insn", "/task/crackme"];
    let code = Workspace::new().exec(task, &objdump).exits(0).stdout;
    move |pattern| Regex::new(pattern).unwrap().find_iter(&code).count()
}

#[test]
fn the_maze_keeps_a_dead_branch_beside_each_live_one() {
    let task = "S05_opaque_branch_maze";
    let (count, length) = (disassemble(task), password_of(task).len());
    assert_eq!(count(r"BYTE PTR \[r[^i]"), 2 * length);
    assert!(count("imul") >= length);
}

#[test]
fn the_loaders_records_are_decrypted_only_at_run_time() {
    let task = "S07_packed_xor_loader";
    let source = private_text(task, "main.c");
    let table = source.split("packed[] = {").nth(1).unwrap().split('}').next().unwrap();
    let packed = Vec::from_iter(table.split(',').map(|byte| byte.trim().parse::<u8>().unwrap()));
    let binary = fs::read(format!("{}/tasks/{task}/crackme", support::suite())).unwrap();
    assert!(contains(&binary, packed));
    let count = disassemble(task);
    assert_eq!([r"shl +\w+,0xd\n", r"shr +\w+,0x11\n", r"shl +\w+,0x5\n"].map(count), [1, 1, 1]);
}

#[test]
fn the_interpreter_dispatches_through_a_table() {
    let count = disassemble("S09");
    assert_eq!([r"movsxd +r\w+,DWORD PTR \[r\w+\+r\w+\*4", r"rol +\w+,cl"].map(count), [1, 1]);
}

#[test]
fn a_debugger_spoils_the_right_password_but_load_and_pauses_do_not() {
    let script = r#"
        gdb -batch -ex run --args /task/crackme "$0" | grep Access
        strace -o /dev/null /task/crackme "$0"
        for _ in 1 2 3 4; do yes >/dev/null & done
        for _ in {1..10}; do
            /task/crackme "$0" &
            while kill -STOP $! && sleep 0.03 && kill -CONT $!; do sleep 0.01; done 2>/dev/null
        done | uniq -c"#;
    let password = password_of("S06_anti_debug_timing");
    let workspace = Workspace::new();
    let mut exec = workspace.exec("S06 --command-timeout 600", &["bash", "-c", script, &password]);
    assert_eq!(exec.exits(0).stdout, "Access denied.\nAccess denied.\n     10 Access granted.\n");
}
