//! Hosts that are unlike the one that the tests run on, and what an upgrade leaves on one.

use crate::processes::{LiveVm, eventually};
use crate::support::{self, Exits, HARNESS, Printed, Workspace, files_under};
use crackmebench::internals::{Cache, Kind};
use nix::sys::signal::{Signal, kill};
use std::fs;
use std::process::{Command, Stdio};

/// Ubuntu's apt trusts none of Debian's keys. Debian's keyring is not installed there, or is too old.
const NO_KEYRING: &str =
    "mount -t tmpfs none /etc/apt/trusted.gpg.d; mount -t tmpfs none /usr/share/keyrings";
const OLD_KEYRING: &str = "mount -t tmpfs none /etc/apt/trusted.gpg.d
    cd /usr/share/keyrings; mount --bind debian-archive-removed-keys.gpg debian-archive-keyring.gpg";

/// The program in a mount namespace that `setup` has changed, with the workspace's programs first.
fn on_a_host(workspace: &Workspace, setup: &str, words: &str) -> Command {
    let mut command = Command::new("unshare");
    if !nix::unistd::geteuid().is_root() {
        command.args(["--map-root-user", "--map-auto"]);
    }
    command.args(["--mount", "sh", "-ec", &format!("({setup}); exec \"$@\""), "sh", HARNESS]);
    command.args(words.split(' ')).current_dir(workspace.path(""));
    command.env("PATH", workspace.search_path()).env("CRACKMEBENCH_HOME", workspace.path("cache"));
    command
}

/// Puts a `program` on the workspace's PATH that fails for an argument that fits the `pattern`.
fn refuse_argument(workspace: &Workspace, program: &str, pattern: &str) {
    let real = which::which(program).unwrap();
    let script = format!(
        "#!/bin/sh\nfor word; do case $word in {pattern}) echo \"no $word\" >&2; exit 1; esac; done\n\
         exec {} \"$@\"\n",
        real.display()
    );
    workspace.write_program(program, script);
}

/// As on Ubuntu 22.04, which has erofs-utils 1.4.
fn with_an_old_mkfs() -> Workspace {
    let workspace = Workspace::new();
    let newer_options =
        "--preserve-mtime|--ignore-mtime|--mkfs-time|--all-time|--tar*|--workers*|-b*";
    refuse_argument(&workspace, "mkfs.erofs", newer_options);
    // Keeps doctor from downloading Firecracker on a host that could run it.
    workspace.write("cache/v1/vmms", "not a folder");
    workspace
}

#[test]
fn doctor_verifies_debian_13_with_an_old_keyring_or_none_and_an_old_mkfs() {
    let workspace = with_an_old_mkfs();
    for keyring in [OLD_KEYRING, NO_KEYRING] {
        on_a_host(&workspace, keyring, "doctor").exits(0).says(&["will be built on first use"]);
    }
}

#[test]
fn doctor_fails_a_host_on_which_the_first_build_would_fail() {
    let workspace = with_an_old_mkfs();
    let doctor_says = |setup: &str, expected: &[&str]| {
        let mut doctor = on_a_host(&workspace, setup, "doctor");
        doctor.env_remove("TMPDIR").exits(3).says(&[expected, &["cannot run tasks yet"]].concat());
    };
    doctor_says(
        "mount -t tmpfs -o size=1g none /var/tmp",
        &["/var/tmp has 1024 MiB free", "TMPDIR"],
    );
    doctor_says("mount -t tmpfs -o size=9g,noexec none /var/tmp", &["noexec", "TMPDIR"]);
    refuse_argument(&workspace, "apt-get", "update");
    doctor_says("true", &["no update"]);

    refuse_argument(&workspace, "mkfs.erofs", "-zlz4");
    let expected = ["no -zlz4", "erofs-utils 1.4 or later", "image import"];
    doctor_says("true", &expected);
    // The build says so too, before it gets as far as apt.
    on_a_host(&workspace, "true", "image build").exits(3).says(&expected);
}

#[test]
fn a_host_without_apt_is_told_to_import_an_image() {
    let workspace = with_an_old_mkfs();
    workspace.write("os-release", "ID=\"rhel\"\nID_LIKE=\"fedora\"\nVERSION_ID=\"9.4\"\n");
    for program in ["unshare", "sh", "mount"] {
        let link = workspace.path("bin").join(program);
        std::os::unix::fs::symlink(which::which(program).unwrap(), link).unwrap();
    }
    let mut doctor = on_a_host(&workspace, "mount --bind os-release /etc/os-release", "doctor");
    let printed = doctor.env("PATH", workspace.path("bin")).exits(3);
    printed.says(&["build on Debian or Ubuntu", "image import", "--backend firecracker"]);
    assert!(!printed.stdout.contains("apt-get"), "{}", printed.stdout);
}

#[test]
#[ignore = "builds an image"]
fn an_image_is_built_with_an_old_keyring_an_old_mkfs_and_a_broken_sid() {
    let workspace = with_an_old_mkfs();
    refuse_argument(&workspace, "apt-get", "radare2");
    let built = on_a_host(&workspace, OLD_KEYRING, "image build").exits(0);
    built.says(&["this image lacks radare2, rabin2, rasm2, r2pipe"]);

    let script = "! command -v r2 && /harness/list_tools && python3 -vc 'import json, z3'";
    let mut exec = workspace.exec("S01", &["sh", "-c", script]);
    let printed = exec.env("CRACKMEBENCH_HOME", workspace.path("cache")).exits(0);
    assert!(printed.stdout.contains("gdb") && !printed.stdout.contains("radare2"));
    assert!(
        printed.stderr.contains("z3.cpython-") && !printed.stderr.contains("bytecode is stale")
    );
}

/// Debian 13's QEMU starts the machine with SeaBIOS, whose ACPI tables take the last KiB of memory.
#[test]
fn seabios_boots_an_initramfs_that_would_end_within_its_tables() {
    let home = support::spare_cache();
    Workspace::new().command("image build").env("CRACKMEBENCH_HOME", home.path()).exits(0);
    let (_, archive) = files_under(&home.path().join("v1/initramfs")).remove(0);
    let length = memchr::memmem::rfind(&archive, b"TRAILER!!!").unwrap();
    let mut init = fs::read(support::INIT).unwrap();
    init.resize(init.len() + (4096 + 3584 - length % 4096) % 4096, 0);

    let workspace = Workspace::with_program(&support::harness_beside("longer-init", &init));
    let qemu = which::which("qemu-system-x86_64").unwrap();
    let firmware = "-bios /usr/share/seabios/bios-microvm.bin";
    let script = format!("#!/bin/sh\nexec env -i {} {firmware} \"$@\"\n", qemu.display());
    workspace.write_program("qemu-system-x86_64", script);
    let mut exec = workspace.exec("S01 --memory-mib 512", &["ls", "/task"]);
    exec.env("PATH", workspace.search_path()).env("CRACKMEBENCH_HOME", home.path());
    exec.exits(0).says(&["crackme"]);
}

#[test]
fn a_matrix_goes_on_with_its_own_image_after_an_upgrade_has_changed_the_recipe() {
    let workspace = Workspace::with_stand_ins();
    let home = support::spare_cache();
    workspace.write("replies", support::reply(&support::submit_password(&support::password())));
    let succeeds = |mut command: Command| {
        let printed = command.env("CRACKMEBENCH_HOME", home.path()).exits(0);
        assert!(!printed.stderr.contains("Building") && !printed.stderr.contains("another image"));
        printed
    };
    // A build would take minutes, so it is made to fail.
    refuse_argument(&workspace, "mmdebstrap", "*");
    let run = |repeats: u32| {
        let mut run =
            workspace.run(&format!("--models script:replies --tasks S01 --repeats {repeats}"));
        run.env("PATH", workspace.search_path());
        run
    };
    succeeds(run(1));

    let cache = Cache::at(home.path()).unwrap();
    for entry in
        [Kind::Images, Kind::Kernels].into_iter().flat_map(|kind| cache.entries(kind).unwrap())
    {
        let name = entry.file_name().unwrap().display();
        fs::rename(&entry, entry.with_file_name(format!("old-{name}"))).unwrap();
    }
    succeeds(run(2)).says(&["2 of 2 solved"]);
    succeeds(workspace.vm_command("verify results")).says(&["Submissions scored again: 2"]);
}

#[test]
#[ignore = "needs Firecracker, and waits for a probe to time out"]
fn a_probe_that_runs_out_of_time_is_not_held_against_the_host() {
    assert_eq!(support::backend(), "jailed", "run `scripts/test --long jailed`");
    let workspace = Workspace::new();
    let home = support::spare_cache();
    let exec = || {
        let mut exec = workspace.exec("S01", &["true"]);
        exec.env("CRACKMEBENCH_HOME", home.path());
        exec
    };
    let harness = exec().stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let is_booting = |vm: &LiveVm| vm.folder.join("kernel.img").exists();
    let probe = eventually(|| LiveVm::all_of(&harness).into_iter().find(is_booting));
    kill(probe.vmm, Signal::SIGSTOP).unwrap();
    let printed = Printed::check(harness.wait_with_output().unwrap(), 3);
    printed.says(&["If the host is busy", "no answer in 60 s"]);

    let markers = || files_under(&home.path().join("v1/probes")).len();
    assert_eq!(markers(), 0);
    exec().exits(0).says(&["Trying a restore under Firecracker: it works"]);
    assert_eq!(markers(), 1);
}
