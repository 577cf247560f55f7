//! Rebuilds when a file is added to, changed in or removed from an embedded folder.

fn main() {
    for folder in ["configs", "kernel", "oracles", "rootfs", "tasks"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
