//! Files to and from the host, with the agent's rights.

use super::agent_user;
use crate::protocol::MAX_FILE_BYTES;
use anyhow::{Context, Result, ensure};
use std::fs::{self, OpenOptions};
use std::io::{Read, Write};
use std::{os::unix::fs::OpenOptionsExt, path::Path};

/// Keeps a FIFO from blocking init.
const NO_WAITING: i32 = nix::libc::O_NONBLOCK;

pub fn write(path: &str, executable: bool, bytes: &[u8]) -> Result<()> {
    agent_user::with_its_rights(|| {
        if let Some(parent) = Path::new(path).parent() {
            fs::create_dir_all(parent)?;
        }
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(true).custom_flags(NO_WAITING);
        options.mode(if executable { 0o755 } else { 0o644 }).open(path)?.write_all(bytes)
    })
    .with_context(|| format!("writing {path}"))
}

pub fn read(path: &str) -> Result<Vec<u8>> {
    let open = || OpenOptions::new().read(true).custom_flags(NO_WAITING).open(path);
    let file = agent_user::with_its_rights(open).with_context(|| format!("opening {path}"))?;
    ensure!(file.metadata()?.is_file(), "{path} is not a regular file");
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_FILE_BYTES, "{path} is larger than {MAX_FILE_BYTES} bytes");
    Ok(bytes)
}
