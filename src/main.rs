//! The `crackmebench` program.

fn main() -> std::process::ExitCode {
    crackmebench::main()
}
