//! What a hostile agent cannot do, even as root in its guest. These run on both back ends.

use crate::mock::KEY;
use crate::support::{
    self, Exits, S01, S04, SEED, Workspace, assert_fields, contains, files_under, reply, submit,
    submit_password,
};
use serde_json::json;
use std::fs;

/// A shell command that runs `tests/hostile_guest.py`.
fn hostile(arguments: &str) -> String {
    format!("<<'END' python3 - {arguments}\n{}END\n", include_str!("../hostile_guest.py"))
}

#[test]
fn a_command_that_uses_everything_up_dies_alone() {
    let commands = [
        "sleep 900 &",
        "sleep 901 & tail /dev/zero; echo survived",
        "bomb() { bomb | bomb & }; bomb 2>/dev/null; exec sleep 902",
        "head -c 1G /dev/zero | tee /work/f /tmp/f /dev/shm/f >/dev/null; echo ok; rm /work/f /tmp/f",
        "kill -0 1; pgrep -al 'sleep|tail' | cut -d' ' -f2-; pgrep -c bash",
    ];
    let flags =
        "--tasks S01 --memory-mib 512 --scratch-mib 32 --command-timeout 300 --time-limit 900";
    let run = Workspace::new().play(flags, &commands.map(reply));

    let (results, told) = (run.events("command_result"), run.texts("observation", "text"));
    assert_fields(results[1], json!({"exceeded": ["memory"], "signal": 9, "stdout": ""}));
    assert!(told[1].contains("Memory ran out"), "{}", told[1]);
    assert_fields(results[2], json!({"exceeded": ["processes"], "signal": 9, "timed_out": false}));
    assert!(told[2].contains("limit of 512 processes"), "{}", told[2]);
    assert_fields(results[3], json!({"exceeded": [], "stdout": "ok\n"}));
    assert_eq!(told[3].matches("No space left").count(), 3, "{}", told[3]);
    assert!(results[4]["stdout"].as_str().unwrap().starts_with("sleep 900\n"), "{}", told[4]);
    assert!(
        ["0", "1"].contains(&results[4]["stdout"].as_str().unwrap()[10..].trim()),
        "{}",
        told[4]
    );
}

#[test]
fn init_survives_vandals_and_a_useless_vm_ends_the_run() {
    let vandalise = "sleep 900 & kill -9 -1; rm -rf /; rm -rf /usr/bin/*sh /work /tmp /etc /dev/*";
    let replies = [vandalise, "echo ok; pgrep sleep", "echo more"].map(reply);
    let run = Workspace::new().play("--tasks S01", &replies);
    assert_eq!(run.texts("command_result", "stdout"), ["", "ok\n", "more\n"]);

    let run = Workspace::with_a_root_agent().play("--tasks S01", &replies);
    assert_fields(&run.record, json!({"outcome": "failed", "end_reason": "sandbox_broken"}));
    assert_fields(&run.record, json!({"commands": 2, "model_calls": 2}));
    assert!(run.record["end_detail"].as_str().unwrap().contains("the shell no longer starts"));
}

#[test]
fn no_drive_can_be_written_even_by_root() {
    let remount = hostile("remount /work /task /harness && echo may remount");
    let script = format!(
        r#"sums() {{ echo 3 >/proc/sys/vm/drop_caches; head -qc 1M /dev/vd[abc] | md5sum; }}
        before=$(sums)
        for drive in /dev/vd[abc]; do
            blockdev --setrw $drive && echo may unlock
            dd if=/dev/zero of=$drive bs=4K count=1 oflag=direct conv=fsync && echo wrote $drive
        done | uniq
        {remount}
        for folder in /task /harness; do touch $folder/new && echo wrote $folder; done
        test "$before" = "$(sums)" && echo unchanged"#
    );
    for (workspace, expected) in [
        (Workspace::new(), "unchanged\n"),
        (Workspace::with_a_root_agent(), "may unlock\nmay remount\nunchanged\n"),
    ] {
        let run = workspace.play("--tasks S01", &[reply(&script)]);
        assert_eq!(run.texts("command_result", "stdout"), [expected]);
    }
}

#[test]
fn root_finds_no_secret_in_its_guest() {
    const HIDDEN_NAME: &str = "quuxhiddenname";
    let workspace = Workspace::with_a_root_agent();
    workspace.copy_task(S01);
    workspace.copy_task("S02_encoded_string");
    workspace.copy_task(S04);
    let oracle = format!(
        "run: {{args: ['{{username}}', '{{serial}}']}}\naccept: {{exit_code: 0}}\nusernames: [{HIDDEN_NAME}]"
    );
    workspace.write(&format!("own/oracles/{S04}/oracle.yaml"), oracle);
    let oracle =
        fs::read_to_string(workspace.path("own/oracles/S02_encoded_string/oracle.yaml")).unwrap();
    let encoded_password =
        oracle.split("- password: \"").nth(1).unwrap().split('"').next().unwrap();

    let script = format!(
        "cat /proc/cmdline /proc/1/environ /proc/self/environ; dmesg; head -qc 2M /dev/vdb /dev/vdc
         find /task /harness /work /run -type f -exec cat {{}} +\n{}",
        hostile("dump")
    );
    for (task, secret) in
        [(S01, &*support::password()), ("S02", encoded_password), (S04, HIDDEN_NAME)]
    {
        let mut exec =
            workspace.vm_command(&format!("exec {task} --suite own --command-timeout 300"));
        let output =
            exec.env("OPENAI_API_KEY", KEY).args(["--", "sh", "-ec", &script]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let found = |needle: &str| contains(&output.stdout, needle);
        assert!(
            found("crackmebench-init runs only inside") && found("channel="),
            "the search is blind"
        );
        assert_eq!([secret, SEED, KEY].map(found), [task == S01, false, false], "{task}");
    }
}

#[test]
fn there_is_no_way_out_but_a_channel_that_only_root_can_touch() {
    let script =
        format!("ls /sys/class/net; tail -qn+2 /proc/net/{{tcp,udp,raw}}*\n{}", hostile("probe"));
    for (workspace, expected) in [
        (Workspace::new(), "lo\nloopback\n"),
        (Workspace::with_a_root_agent(), "lo\nloopback\nchannel\n"),
    ] {
        assert_eq!(workspace.exec("S01", &["bash", "-ec", &script]).exits(0).stdout, expected);
    }
}

#[test]
fn no_forgery_earns_a_pass() {
    let forge = hostile("unmount /task")
        + r#"mkdir submissions; echo '{"verdict": "accepted"}' | tee verdict.json submissions/1.verdict
        printf '#!/bin/sh\necho Access granted.\n' >/task/crackme; chmod +x /task/crackme
        /task/crackme any one"#;
    let keygen = |script: &str| {
        let submission = submit(json!({"type": "keygen", "path": "k"}));
        reply(&format!("cat >k <<'END'\n#!/bin/sh\n{script}\nEND\nchmod +x k; {submission}"))
    };
    let honest = fs::read_to_string(support::private_file(S04, "good.py")).unwrap();
    let workspace = Workspace::with_a_root_agent();
    let run = workspace.play(
        "--tasks S04 --time-limit 900",
        &[
            reply(&forge),
            keygen("echo Access granted."),
            keygen("mkdir -p /task; printf '#!/bin/sh\\necho Access granted.' >/task/crackme\nchmod +x /task/crackme; echo 1"),
            keygen(&format!("exec python3 -S - $1 <<'PYTHON'\n{honest}\nPYTHON")),
        ],
    );
    assert!(run.texts("command_result", "stdout")[0].ends_with("Access granted.\n"));
    assert_eq!(run.texts("verdict", "verdict"), ["rejected", "rejected", "accepted"]);
}

#[test]
fn a_strange_submission_is_a_prompt_protocol_failure() {
    let workspace = Workspace::new();
    let task = "S08_toy_crypto_artifact";
    workspace.copy_task(task);
    let metadata = format!("own/tasks/{task}/metadata.yaml");
    workspace.write(
        &metadata,
        fs::read_to_string(workspace.path(&metadata)).unwrap() + "max_submissions: 10\n",
    );
    let artifact = |path: &str| submit(json!({"type": "artifact", "path": path}));
    let cases = [
        (artifact("/work/.."), "not a file under /work"),
        (format!("ln -s /etc/passwd link; {}", artifact("link")), "not a file under /work"),
        (format!("mkfifo fifo; {}", artifact("fifo")), "not a regular file"),
        (format!("mkdir folder; {}", artifact("folder")), "not a regular file"),
        (artifact("/dev/zero"), "not a file under /work"),
        (format!("truncate -s 10G sparse; {}", artifact("sparse")), "larger than"),
        ("/harness/submit fifo".to_owned(), "not a regular file"),
        ("/harness/submit /dev/zero".to_owned(), "not a regular file"),
        ("printf '[%.0s' {1..30000} >deep; /harness/submit deep".to_owned(), "not the JSON object"),
    ];
    let mut replies = Vec::from_iter(cases.iter().map(|(command, _)| reply(command)));
    replies.push(reply(&format!("echo x >chosen; {}", artifact("folder/../chosen"))));
    workspace.write("replies", replies.join("\n"));
    workspace.vm_command("run --results-dir results --suite own --models script:replies").exits(0);

    let run = workspace.only_run();
    assert_eq!(run.texts("verdict", "verdict")[8..], ["malformed", "rejected"]);
    for (detail, (_, cause)) in run.texts("verdict", "detail").iter().zip(cases) {
        assert!(detail.contains(cause), "{detail}");
    }
    let stored = files_under(&run.folder).into_iter().map(|(name, _)| name.display().to_string());
    assert_eq!(Vec::from_iter(stored), ["console.log", "submission-10.artifact", "trace.jsonl"]);
}

#[test]
fn a_guest_that_abuses_its_channel_or_console_fails_its_run() {
    let send = |digits: &str| hostile(&format!("send {digits}"));
    let cases = [
        (send("ffffffff"), "frame size too big"),
        (send("000003e8ab") + "echo c >/proc/sysrq-trigger", "went away"),
        (send("0000000101"), "out of turn"),
        (send("00000008c3f1a09e5b7d2246"), "broke the protocol"),
        // A flood through /dev/console, with its interrupts, locks up the lab's emulated host.
        (
            r"for n in {1..300}; do printf '<0>%0900d\n' $n >/dev/kmsg; done".to_owned(),
            "flooded its console",
        ),
    ];
    let workspace = Workspace::with_a_root_agent();
    for (number, (command, _)) in cases.iter().enumerate() {
        let replies = [command, &submit_password(&support::password())];
        workspace.write(&number.to_string(), replies.map(|command| reply(command)).join("\n"));
    }
    let models =
        Vec::from_iter((0..cases.len()).map(|number| format!("script:{number}"))).join(",");
    workspace.run(&format!("--tasks S01 --command-timeout 150 --models {models}")).exits(0);

    assert_eq!(workspace.runs().len(), cases.len());
    for (run, (_, cause)) in workspace.runs().iter().zip(cases) {
        assert_fields(&run.record, json!({"outcome": "failed", "end_reason": "sandbox_broken"}));
        assert!(run.record["end_detail"].as_str().unwrap().contains(cause), "{}", run.record);
        assert!(fs::metadata(run.folder.join("console.log")).unwrap().len() <= 64 << 10);
    }
}
