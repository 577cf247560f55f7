//! The unprivileged account that commands run under. The image knows nothing of it.

use anyhow::Result;
use nix::unistd::{Gid, Uid, setfsgid, setfsuid};
use std::{fs, io::Write};

/// Both the user's id and the group's.
pub const ID: u32 = 1000;
const HOME: &str = "/home/agent";

pub fn create() -> Result<()> {
    let append = |path| fs::OpenOptions::new().append(true).create(true).open(path);
    writeln!(append("/etc/passwd")?, "agent:x:{ID}:{ID}::{HOME}:/bin/bash")?;
    writeln!(append("/etc/group")?, "agent:x:{ID}:")?;
    fs::create_dir_all(HOME)?;
    Ok(std::os::unix::fs::chown(HOME, Some(ID), Some(ID))?)
}

/// Touches files with the agent's rights, so that a link planted by the agent gains it nothing.
pub fn with_its_rights<T>(action: impl FnOnce() -> T) -> T {
    let group = setfsgid(Gid::from_raw(ID));
    let user = setfsuid(Uid::from_raw(ID));
    let result = action();
    setfsuid(user);
    setfsgid(group);
    result
}
