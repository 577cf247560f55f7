//! Gets the files of public tasks, from their sources or from the user's own downloads.
//!
//! Only the challenge files are kept. The rest of an archive may hold the solution.

use super::archive::{self, MAX_ARCHIVE_BYTES, Member};
use super::public::{ChallengeFile, PublicTask};
use crate::sandbox::Cache;
use crate::util::error::{Blame, bad_input};
use crate::util::progress::Step;
use crate::util::{digest, http, user_file};
use anyhow::{Context, Result, anyhow};
use reqwest::Url;
use std::path::PathBuf;

/// `mirror` takes the place of each address's scheme and host.
pub async fn download(cache: &Cache, task: &PublicTask, mirror: Option<&Url>) -> Result<()> {
    let step = Step::start(format!("Downloading {}", task.id()));
    let mut members = Vec::new();
    for url in &task.origin.downloads {
        let url = match mirror {
            Some(base) => base.as_str().trim_end_matches('/').to_owned() + Url::parse(url)?.path(),
            None => url.clone(),
        };
        let bytes = http::download(&url, MAX_ARCHIVE_BYTES).await.with_context(|| {
            format!("cannot download it; get it from {}, and give the file", task.origin.page)
        })?;
        members.extend(archive::members(&url, bytes)?);
    }
    task.store(cache, &pick(task, &members)?).await?;
    step.finish("done");
    Ok(())
}

/// Stores those of `tasks` whose files are in `paths`, and returns them. Stores nothing if any of
/// the paths is of no use, since that is a mistake that the user should hear of.
pub async fn import<'a>(
    cache: &Cache,
    tasks: &'a [PublicTask],
    paths: &[PathBuf],
) -> Result<Vec<&'a PublicTask>> {
    let wanted: Vec<_> = tasks.iter().flat_map(|task| &task.origin.files).collect();
    let mut members = Vec::new();
    for path in paths {
        let bytes = user_file::read_bytes(path, MAX_ARCHIVE_BYTES)?;
        let found = archive::members(&path.display().to_string(), bytes).blame("the archive")?;
        let (useful, others): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|member| wanted.iter().any(|file| file.is(&member.bytes)));
        if useful.is_empty() {
            let cause = explain(&wanted, &others);
            return Err(bad_input!("{}: holds no file of a public task{cause}", path.display()));
        }
        members.extend(useful);
    }
    let is_present = |file: &ChallengeFile| members.iter().any(|member| file.is(&member.bytes));
    let present = tasks.iter().filter(|task| task.origin.files.iter().any(is_present));
    let picked = present.map(|task| Ok((task, pick(task, &members).blame(task.id())?)));
    let picked = picked.collect::<Result<Vec<_>>>()?;
    for (task, contents) in &picked {
        task.store(cache, contents).await?;
    }
    Ok(picked.into_iter().map(|(task, _)| task).collect())
}

fn pick<'a>(task: &PublicTask, members: &'a [Member]) -> Result<Vec<&'a [u8]>> {
    let find = |file: &ChallengeFile| {
        let found = members.iter().find(|member| file.is(&member.bytes));
        let found = found.map(|member| &member.bytes[..]);
        found.ok_or_else(|| {
            anyhow!("its file {} is missing{}", file.name, explain(&[file], members))
        })
    };
    task.origin.files.iter().map(find).collect()
}

/// Says what came closest to one of the `wanted` files, as the end of a sentence.
fn explain(wanted: &[&ChallengeFile], members: &[Member]) -> String {
    let closest = |is_close: fn(&ChallengeFile, &Member) -> bool| {
        let mut pairs =
            members.iter().flat_map(|member| wanted.iter().map(move |file| (file, member)));
        pairs.find(|(file, member)| is_close(file, member))
    };
    let close = closest(|file, member| member.bytes.len() == file.bytes)
        .or_else(|| closest(|file, member| member.label.rsplit('/').next() == Some(&file.name)));
    if let Some((file, Member { label, bytes })) = close {
        let (size, sha256) = (bytes.len(), digest::of_bytes(bytes));
        let pinned =
            file.sha256.as_ref().map(|sha256| format!(" and {sha256}")).unwrap_or_default();
        format!(
            ": {label} has {size} bytes and the SHA-256 {sha256}, where a program of {} \
             bytes{pinned} is expected. To use it all the same, see `crackmebench tasks add`",
            file.bytes
        )
    } else if let Some(sealed) = members.iter().find(|member| member.is_sealed()) {
        format!(": {} is a 7z or RAR archive; unpack it yourself, and give its files", sealed.label)
    } else {
        "; `crackmebench tasks list` says which files the tasks have".to_owned()
    }
}
