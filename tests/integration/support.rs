//! Runs the program as a user would, and reads what it stored.

use clap::ValueEnum;
use crackmebench::internals::{
    BackendChoice, Cache, DEFAULT_IMAGE, ImageSource, Kind, Programs, Sandboxes, VmSize,
};
use serde_json::{Value, json};
use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use tempfile::TempDir;
use vmm_sys_util::seek_hole::SeekHole;

pub const HARNESS: &str = env!("CARGO_BIN_EXE_crackmebench");
pub const INIT: &str = env!("CARGO_BIN_EXE_crackmebench-init");
pub const SEED: &str = "a seed for the tests";
pub const S01: &str = "S01_literal_rodata";
pub const S04: &str = "S04_bitvector_keygen";

pub fn backend() -> String {
    std::env::var("CRACKMEBENCH_TEST_BACKEND").unwrap_or_else(|_| "emulated".to_owned())
}

/// In the lab, the snapshot of a larger VM takes minutes to write.
pub fn size() -> VmSize {
    if backend() == "jailed" { VmSize::SMALLEST } else { VmSize::DEFAULT }
}

fn image() -> String {
    std::env::var("CRACKMEBENCH_TEST_IMAGE").unwrap_or_else(|_| DEFAULT_IMAGE.to_owned())
}

/// The back end under test, as records name it.
pub fn recorded_backend() -> String {
    backend().replace("jailed", "firecracker")
}

/// Something that `scripts/test` puts under `target`.
pub fn installed(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("target").join(path);
    assert!(path.exists(), "{} is missing; scripts/test installs it", path.display());
    path
}

pub async fn sandboxes(size: VmSize) -> Sandboxes {
    let programs = Programs::beside(Path::new(HARNESS)).unwrap();
    let cache = Cache::from_environment().unwrap();
    let image = ImageSource::named(&cache, &image()).unwrap();
    let choice = BackendChoice::from_str(&backend(), false).unwrap();
    Sandboxes::prepare(cache, programs, &image, choice, size).await.unwrap()
}

/// The suite of [`SEED`], generated once for each build of the program.
pub fn suite() -> &'static str {
    static SUITE: LazyLock<String> = LazyLock::new(|| {
        let suite = format!("{}/suite", env!("CARGO_TARGET_TMPDIR"));
        let modified = |path: &str| fs::metadata(path).and_then(|file| file.modified()).ok();
        if modified(&format!("{suite}/tasks")) < modified(HARNESS) {
            let _ = fs::remove_dir_all(&suite);
            Workspace::new()
                .vm_command("tasks generate")
                .args(["--seed", SEED, "--out", &suite])
                .exits(0);
        }
        suite
    });
    &SUITE
}

/// A copy of the program, in a folder of this `name`, whose guests have another `init`.
pub fn harness_beside(name: &str, init: &[u8]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{}", backend()));
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("crackmebench-init"), init).unwrap();
    fs::set_permissions(folder.join("crackmebench-init"), PermissionsExt::from_mode(0o755))
        .unwrap();
    fs::hard_link(HARNESS, folder.join("crackmebench")).unwrap();
    folder.join("crackmebench")
}

/// A copy of the program whose guests give every command root, as an exploit might.
fn harness_with_a_root_agent() -> &'static Path {
    static COPY: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut init = fs::read(INIT).unwrap();
        // Where init would give up root, the loader now binds it to `getuid`, which returns 0 too.
        let symbol = memchr::memmem::find(&init, b"\0setuid\0").unwrap();
        init[symbol + 1] = b'g';
        harness_beside("root-agent", &init)
    });
    &COPY
}

pub fn private_file(task: &str, name: &str) -> PathBuf {
    Path::new(suite()).join("oracles").join(task).join(name)
}

/// A new cache that holds only images, kernels and snapshots, as hard links. Its path is too long
/// for a socket, and has the characters that tend to break things.
pub fn spare_cache() -> TempDir {
    Workspace::new().command("image build").exits(0);
    let shared = Cache::from_environment().unwrap();
    let name = format!("tëst, cache {}", "long".repeat(40));
    let spare = tempfile::Builder::new().prefix(&name).tempdir_in(shared.root()).unwrap();
    let cache = Cache::at(spare.path()).unwrap();
    for kind in [Kind::Images, Kind::Kernels, Kind::Snapshots, Kind::Digests] {
        let folder = cache.folder(kind).unwrap();
        let entries = shared.entries(kind).unwrap();
        // Another test's new snapshot may push an old one out meanwhile.
        Command::new("cp").arg("-rlt").arg(folder).args(entries).output().unwrap();
    }
    spare
}

/// S01's password, from its source.
pub fn password() -> String {
    let source = fs::read_to_string(private_file(S01, "main.c")).unwrap();
    source.split("argv[1], \"").nth(1).unwrap().split('"').next().unwrap().to_owned()
}

/// A reply that runs `command`.
pub fn reply(command: &str) -> String {
    json!({"command": command, "reason": "a test"}).to_string()
}

/// A shell command that submits `submission`.
pub fn submit(submission: Value) -> String {
    format!("echo '{submission}' >submission.json; /harness/submit submission.json")
}

pub fn submit_password(password: &str) -> String {
    submit(json!({"type": "password", "value": password}))
}

/// Checks the fields that `expected` has, and no others.
#[track_caller]
pub fn assert_fields(actual: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(key), Some(value), "{key} of {actual}");
    }
}

/// Every file under `folder`, with its contents.
pub fn files_under(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut files = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = PathBuf::from(path.file_name().unwrap());
        match path.is_dir() {
            true => files.extend(
                files_under(&path).into_iter().map(|(inner, bytes)| (name.join(inner), bytes)),
            ),
            false => files.push((name, fs::read(path).unwrap())),
        }
    }
    files.sort();
    files
}

pub fn contains(haystack: &[u8], needle: impl AsRef<[u8]>) -> bool {
    memchr::memmem::find(haystack, needle.as_ref()).is_some()
}

/// Whether each needle is in a file that is mostly holes.
pub fn search_sparse_file<const N: usize>(path: &Path, needles: [&str; N]) -> [bool; N] {
    let (mut file, mut found, mut next) = (fs::File::open(path).unwrap(), [false; N], 0);
    let mut chunk = vec![0; (1 << 20) + 4096];
    while let Some(start) = file.seek_data(next).unwrap() {
        let length = file.read_at(&mut chunk, start).unwrap();
        found = std::array::from_fn(|n| found[n] || contains(&chunk[..length], needles[n]));
        next = start + (1 << 20);
    }
    found
}

/// What the program printed.
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    #[track_caller]
    pub fn check(output: Output, status: i32) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(output.status.code(), Some(status), "stdout:\n{stdout}\nstderr:\n{stderr}");
        Self { stdout, stderr }
    }

    #[track_caller]
    pub fn says(&self, expected: &[&str]) {
        let printed = format!("{}{}", self.stdout, self.stderr);
        for part in expected {
            assert!(printed.contains(part), "no {part:?} in:\n{printed}");
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

pub trait Exits {
    fn exits(&mut self, status: i32) -> Printed;
}

impl Exits for Command {
    #[track_caller]
    fn exits(&mut self, status: i32) -> Printed {
        Printed::check(self.output().unwrap(), status)
    }
}

/// A folder to run the program in. Its name has the characters that tend to break things.
pub struct Workspace {
    folder: TempDir,
    harness: PathBuf,
}

impl Workspace {
    pub fn new() -> Self {
        Self::with_program(Path::new(HARNESS))
    }

    pub fn with_program(harness: &Path) -> Self {
        let folder = tempfile::Builder::new().prefix("tëst, folder ").tempdir().unwrap();
        Self { folder, harness: harness.to_owned() }
    }

    pub fn with_a_root_agent() -> Self {
        Self::with_program(harness_with_a_root_agent())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Puts a program into this folder's `bin`, where any user can run it.
    pub fn write_program(&self, name: &str, script: impl AsRef<[u8]>) {
        let program = format!("bin/{name}");
        self.write(&program, script);
        for path in ["", "bin", &program] {
            fs::set_permissions(self.path(path), PermissionsExt::from_mode(0o755)).unwrap();
        }
    }

    /// A `PATH` on which this folder's `bin` comes first.
    pub fn search_path(&self) -> String {
        format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap())
    }

    /// `words` are split at spaces.
    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(&self.harness);
        command.current_dir(&self.folder).args(words.split(' '));
        command
    }

    /// One of the Python programs that read reports and exports.
    pub fn reader(&self, words: &str) -> Command {
        let mut words = words.split(' ');
        let mut command = Command::new(installed("readers/bin").join(words.next().unwrap()));
        command.current_dir(&self.folder).args(words).env("HARBOR_TELEMETRY", "0");
        command
    }

    /// As [`Self::command`], on the back end under test.
    pub fn vm_command(&self, words: &str) -> Command {
        let mut command = self.command(&format!("{words} --backend {}", backend()));
        if size().memory_mib != VmSize::DEFAULT.memory_mib && !words.contains("--memory-mib") {
            command.args(["--memory-mib", &size().memory_mib.to_string()]);
        }
        // So that the order of runs is known.
        if words.starts_with("run ") && !words.contains("--jobs") {
            command.args(["--jobs", "1"]);
        }
        if image() != DEFAULT_IMAGE {
            command.args(["--image", &image()]);
        }
        command
    }

    /// `crackmebench exec` on a task of the tests' suite.
    pub fn exec(&self, flags: &str, command: &[&str]) -> Command {
        let mut exec = self.vm_command(&format!("exec {flags}"));
        exec.args(["--suite", suite(), "--"]).args(command);
        exec
    }

    /// `crackmebench run` on the tests' suite, with its results in this folder.
    pub fn run(&self, flags: &str) -> Command {
        let mut command = self.vm_command(&format!("run --results-dir results {flags}"));
        command.args(["--suite", suite()]);
        command
    }

    /// Plays `replies` on one task, and returns the run.
    pub fn play(&self, flags: &str, replies: &[String]) -> Run {
        self.write("replies", replies.join("\n"));
        self.run(&format!("--models script:replies {flags}")).exits(0);
        self.only_run()
    }

    pub fn runs(&self) -> Vec<Run> {
        let lines = |path: &Path| -> Vec<Value> {
            fs::read_to_string(path)
                .unwrap()
                .lines()
                .map(|line| serde_json::from_str(line).unwrap())
                .collect()
        };
        let with_trace = |record: Value| {
            let folder = self.path("results/runs").join(record["run_id"].as_str().unwrap());
            Run { record, trace: lines(&folder.join("trace.jsonl")), folder }
        };
        lines(&self.path("results/runs.jsonl")).into_iter().map(with_trace).collect()
    }

    /// One field of each line of `runs.jsonl`.
    pub fn column(&self, field: &str) -> Vec<Value> {
        self.runs().into_iter().map(|run| run.record[field].clone()).collect()
    }

    /// All of them in one text, as far as they have been written.
    pub fn traces(&self) -> String {
        let runs = fs::read_dir(self.path("results/runs")).into_iter().flatten();
        runs.flat_map(|run| fs::read_to_string(run.unwrap().path().join("trace.jsonl"))).collect()
    }

    /// All that the report of `results` warns of.
    pub fn notes(&self) -> String {
        self.command("report results --json").exits(0).json()["notes"].to_string()
    }

    pub fn only_run(&self) -> Run {
        let mut runs = self.runs();
        assert_eq!(runs.len(), 1);
        runs.remove(0)
    }
}

pub struct Run {
    pub record: Value,
    pub trace: Vec<Value>,
    pub folder: PathBuf,
}

impl Run {
    pub fn events(&self, kind: &str) -> Vec<&Value> {
        self.trace.iter().filter(|event| event["type"] == kind).collect()
    }

    /// One text field of each event of a kind.
    pub fn texts(&self, kind: &str, field: &str) -> Vec<&str> {
        self.events(kind).iter().map(|event| event[field].as_str().unwrap()).collect()
    }
}
