#![no_main]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| crackmebench::fuzz::terminal_sequences(bytes));
