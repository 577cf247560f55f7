//! The machine that a run was made on.

pub fn name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn processor() -> String {
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let line = processors.lines().find(|line| line.starts_with("model name"));
    let model = line.and_then(|line| line.split_once(':')).map(|(_, model)| model.trim());
    model.unwrap_or("unknown").to_owned()
}

/// Those that this process may use.
pub fn processors() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn available_memory_mib() -> Option<u64> {
    kib_in("/proc/meminfo", "MemAvailable:").map(|kib| kib >> 10)
}

/// One of the sizes that the kernel lists in `file`.
pub fn kib_in(file: &str, label: &str) -> Option<u64> {
    let sizes = std::fs::read_to_string(file).ok()?;
    sizes.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse().ok())
}

/// What a guest's view of its machine depends on, besides its VMM.
pub fn virtualisation() -> String {
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let first = processors.lines().take_while(|line| !line.is_empty());
    let labels = ["vendor_id", "cpu family", "model", "stepping", "microcode", "flags"];
    let traits = first.filter(|line| labels.iter().any(|label| line.starts_with(label)));
    let kernel = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    String::from_iter(traits.chain([kernel.as_str()]))
}
