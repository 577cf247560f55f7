//! `crackmebench tasks fetch`.

use crate::cli::{FAULT, output};
use crate::sandbox::Cache;
use crate::task;
use crate::task::suite::{self, PublicTask};
use crate::util::progress;
use anyhow::Result;
use reqwest::Url;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Your own downloads, as archives or plain files; with none, the tasks are downloaded
    files: Vec<PathBuf>,
    /// Ids, or unique prefixes of them [default: all that can be scored]
    #[arg(long, value_name = "P01,P05", value_delimiter = ',')]
    tasks: Vec<String>,
    /// Download from this server, which keeps the files under their usual paths
    #[arg(long, value_name = "URL", conflicts_with = "files")]
    mirror: Option<Url>,
}

pub async fn run(Arguments { files, tasks: names, mirror }: Arguments) -> Result<ExitCode> {
    let cache = Cache::from_environment()?;
    let ids = task::select(&names, &suite::public_ids())?;
    let tasks = ids.iter().map(|id| PublicTask::find(id)).collect::<Result<Vec<_>>>()?;
    let chosen = match files.is_empty() {
        true => {
            tasks.iter().filter(|task| task.unscorable.is_none() || !names.is_empty()).collect()
        }
        false => suite::import(&cache, &tasks, &files).await?,
    };
    for task in chosen.iter().filter(|task| task.fetched(&cache).is_none()) {
        if let Err(error) = suite::download(&cache, task, mirror.as_ref()).await {
            progress::note(format!("error: {}: {error:#}", task.id()));
        }
    }
    let row = |task: &&PublicTask| {
        let (origin, folder) = (&task.origin, task.fetched(&cache));
        let result = match (&folder, origin.files.iter().all(|file| file.sha256.is_some())) {
            (None, _) => "FAILED",
            (Some(_), true) => "hash checked",
            (Some(_), false) => "only size checked",
        };
        let folder = output::or_dash(folder.as_ref().map(|folder| folder.display()));
        [task.id().into(), result.into(), origin.author.clone(), origin.licence.clone(), folder]
    };
    output::table(["task", "result", "author", "licence", "files"], chosen.iter().map(row))?;
    let is_complete = chosen.iter().all(|task| task.fetched(&cache).is_some());
    Ok(if is_complete { ExitCode::SUCCESS } else { FAULT.into() })
}
