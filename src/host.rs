//! The machine that a run was made on.

/// Its name, and its processor's.
pub fn describe() -> (String, String) {
    let name = nix::unistd::gethostname().unwrap_or_default();
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let line = processors.lines().find(|line| line.starts_with("model name"));
    let cpu =
        line.and_then(|line| line.split_once(':')).map_or("unknown", |(_, model)| model.trim());
    (name.to_string_lossy().into_owned(), cpu.to_owned())
}
