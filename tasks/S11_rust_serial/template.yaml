mechanism: base-32 serial under a Feistel cipher keyed by the username, in Rust
source: main.rs
build: rustc --edition 2021 -C opt-level=2 -C codegen-units=1 -C strip=symbols -o crackme main.rs
