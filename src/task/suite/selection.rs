//! From the names that a user gives to tasks: those of a suite's folder, those that a seed
//! generates, and the public ones.

use super::{DEFAULT_SEED, PublicTask, Suite, public_ids, template_ids};
use crate::results::record::Unavailable;
use crate::sandbox::{Cache, Sandboxes};
use crate::task;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// Tasks whose names have been checked, so that a mistake is reported before anything is built.
pub struct Selection {
    /// The suite that was named, by its full path.
    pub folder: Option<PathBuf>,
    seeds: Vec<String>,
    to_generate: Vec<String>,
    opened: Vec<Suite>,
    /// Those whose files are not here.
    pub missing: Vec<Unavailable>,
}

impl Selection {
    /// With no names: all of the suite's tasks, or else all generated ones. With no seeds and no
    /// suite, the default seed is used.
    pub async fn resolve(
        cache: &Cache,
        folder: Option<&Path>,
        names: &[String],
        mut seeds: Vec<String>,
    ) -> Result<Self> {
        let own = folder.map_or_else(|| Ok(template_ids()), Suite::ids)?;
        let (generated, public) = (template_ids(), public_ids());
        let others = public.iter().chain(&generated).filter(|id| !own.contains(id));
        let everything: Vec<_> = own.iter().chain(others).cloned().collect();
        let mut ids = if names.is_empty() { own.clone() } else { Vec::new() };
        for name in names {
            // A suite's own task wins over one of the paper's that starts alike.
            let choices = if task::fits_any(name, &own) { &own } else { &everything };
            let id = task::find(name, choices)?;
            if !ids.contains(id) {
                ids.push(id.clone());
            }
        }
        let (ids, elsewhere): (Vec<_>, Vec<_>) = ids.into_iter().partition(|id| own.contains(id));

        if seeds.is_empty() {
            seeds.push(DEFAULT_SEED.to_owned());
        }
        let mut selection = Self {
            folder: folder.map(std::path::absolute).transpose()?,
            seeds,
            to_generate: Vec::new(),
            opened: Vec::new(),
            missing: Vec::new(),
        };
        match folder {
            Some(folder) if !ids.is_empty() => selection.opened.push(Suite::open(folder, &ids)?),
            _ => selection.to_generate = ids,
        }
        for id in elsewhere {
            if public.contains(&id) {
                selection.add_public(cache, PublicTask::find(&id)?).await?;
            } else {
                let reason = "it is not in the suite; make one with `crackmebench tasks generate`";
                selection.missing.push(Unavailable { task: id, reason: reason.to_owned() });
            }
        }
        Ok(selection)
    }

    async fn add_public(&mut self, cache: &Cache, task: PublicTask) -> Result<()> {
        if let Some(fetched) = task.fetched(cache) {
            let oracles = vec![task.open(cache, &fetched).await?];
            self.opened.push(Suite { seed: None, oracles });
            return Ok(());
        }
        let id = task.id().to_owned();
        let reason = task.unscorable.unwrap_or_else(|| {
            format!("it has not been fetched; run `crackmebench tasks fetch --tasks {id}`")
        });
        self.missing.push(Unavailable { task: id, reason });
        Ok(())
    }

    /// Those that are here, but that no host can score.
    pub fn unscorable(&self) -> impl Iterator<Item = Unavailable> {
        self.opened.iter().flat_map(|suite| &suite.oracles).filter_map(|oracle| {
            Some(Unavailable { task: oracle.task().id().to_owned(), reason: oracle.unscorable()? })
        })
    }

    /// One suite for each seed, in order, and then those that have none.
    pub async fn load(self, sandboxes: &Sandboxes) -> Result<Vec<Suite>> {
        let mut suites = Vec::new();
        for seed in self.seeds.iter().filter(|_| !self.to_generate.is_empty()) {
            suites.push(Suite::from_seed(sandboxes, seed, &self.to_generate).await?);
        }
        suites.extend(self.opened);
        Ok(suites)
    }
}
