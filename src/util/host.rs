//! The machine that a run was made on.

use procfs::{CpuInfo, Current, Meminfo};

pub fn name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn processor() -> String {
    let [model] = processor_fields(["model name"]);
    model.unwrap_or_else(|| "unknown".to_owned())
}

/// Those that this process may use.
pub fn processors() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn processor_can_virtualise() -> bool {
    let [flags] = processor_fields(["flags"]);
    flags.is_some_and(|flags| flags.split(' ').any(|flag| flag == "vmx" || flag == "svm"))
}

pub fn available_memory_mib() -> Option<u64> {
    Some(Meminfo::current().ok()?.mem_available? >> 20)
}

/// What a guest's view of its machine depends on, besides its VMM.
pub fn virtualisation() -> String {
    let names =
        ["vendor_id", "cpu family", "model", "model name", "stepping", "microcode", "flags"];
    let system = nix::sys::utsname::uname().ok();
    let kernel = system.map(|system| system.release().to_string_lossy().into_owned());
    let traits = processor_fields(names).into_iter().chain([kernel]);
    Vec::from_iter(traits.flatten()).join("\n")
}

/// Of the first processor.
fn processor_fields<const N: usize>(names: [&str; N]) -> [Option<String>; N] {
    let processors = CpuInfo::current().ok();
    names.map(|name| Some(processors.as_ref()?.get_field(0, name)?.to_owned()))
}
