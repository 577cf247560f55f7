//! SHA-256, in lower-case hex.

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use std::io::{BufRead, BufReader};
use std::{fs::File, path::Path};

pub fn of_bytes(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Each part goes in with its length, so that no two lists share a digest.
pub fn of_parts(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hex::encode(hasher.finalize())
}

pub fn of_file(path: &Path) -> Result<String> {
    let hash = || -> std::io::Result<String> {
        let (mut reader, mut hasher) =
            (BufReader::with_capacity(1 << 16, File::open(path)?), Sha256::new());
        while let length @ 1.. = reader.fill_buf()?.len() {
            hasher.update(reader.buffer());
            reader.consume(length);
        }
        Ok(hex::encode(hasher.finalize()))
    };
    hash().with_context(|| format!("reading {}", path.display()))
}

/// A digest that a user wrote, in any case.
pub fn parse(text: &str) -> Result<String> {
    let digits = text.trim().to_ascii_lowercase();
    let is_digest = digits.len() == 64 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    ensure!(is_digest, "a SHA-256 is 64 hex digits");
    Ok(digits)
}

pub fn compare(found: &str, expected: &str) -> Result<()> {
    ensure!(found == expected, "its SHA-256 is {found}, not the expected {expected}");
    Ok(())
}
