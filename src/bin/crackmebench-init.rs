//! The first process of every guest. `crackmebench` packs it into the initramfs.

fn main() -> std::process::ExitCode {
    crackmebench::guest::main()
}
