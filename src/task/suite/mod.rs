//! A set of tasks with their oracles: opened from a folder, or generated from a seed.

mod add;
mod archive;
mod fetch;
mod generate;
mod public;
mod selection;
mod templates;

pub use add::Draft;
pub use fetch::{download, import};
pub use generate::generate_into;
pub use public::{Origin, PublicTask};
pub use selection::Selection;
pub use templates::{Provenance, public_ids, template_ids};

use crate::sandbox::{Kind, Sandboxes};
use crate::task::oracle::Oracle;
use crate::task::{self, PRIVATE_FOLDER, PUBLIC_FOLDER, Task};
use crate::util::error::{Blame, bad_input};
use crate::util::format::Format;
use crate::util::{files, user_file};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The seed of the suite that commands use when they are given none. It is public.
pub const DEFAULT_SEED: &str = "dev";
const MANIFEST_FILE: &str = "suite.json";

/// Written by the generator, on the private side of the suite.
#[derive(Debug, Serialize, Deserialize)]
struct Manifest {
    format: Format,
    seed: String,
    image_sha256: String,
}

/// The chosen tasks of one suite.
#[derive(Debug)]
pub struct Suite {
    /// Absent from a suite that was not generated.
    pub seed: Option<String>,
    pub oracles: Vec<Oracle>,
}

impl Suite {
    /// What a suite's folder holds.
    pub const ENTRIES: [&str; 3] = [PUBLIC_FOLDER, PRIVATE_FOLDER, MANIFEST_FILE];

    pub fn ids(folder: &Path) -> Result<Vec<String>> {
        let public = folder.join(PUBLIC_FOLDER);
        let entries =
            if public.is_dir() { files::list(&public).blame("the suite")? } else { Vec::new() };
        let ids = entries.iter().filter(|path| path.is_dir()).filter_map(|path| path.file_name());
        let ids: Vec<_> = ids
            .map(|id| id.to_string_lossy().into_owned())
            .filter(|id| !id.starts_with('.'))
            .collect();
        if ids.is_empty() {
            return Err(bad_input!(
                "{}: not a suite, since there is no task in {}; make one with `crackmebench tasks generate`",
                folder.display(),
                public.display()
            ));
        }
        Ok(ids)
    }

    /// With no names, every task is chosen.
    pub fn open(folder: &Path, names: &[String]) -> Result<Self> {
        let load = |id: &String| Oracle::load(Task::load(folder, id)?);
        let oracles =
            task::select(names, &Self::ids(folder)?)?.iter().map(load).collect::<Result<_>>()?;
        let manifest = folder.join(MANIFEST_FILE);
        let manifest: Option<Manifest> =
            manifest.is_file().then(|| user_file::read_yaml(&manifest)).transpose()?;
        Ok(Self { seed: manifest.map(|manifest| manifest.seed), oracles })
    }

    /// The tasks `ids` for `seed`, from the cache, where those that are missing are generated.
    pub async fn from_seed(sandboxes: &Sandboxes, seed: &str, ids: &[String]) -> Result<Self> {
        let mut generator = generate::Generator::new(sandboxes, seed);
        let mut oracles = Vec::new();
        for id in ids {
            let key = generator.cache_key(id)?;
            let entry = sandboxes
                .cache()
                .entry(Kind::Tasks, &key, async |folder| generator.write(id, folder).await)
                .await?;
            oracles.push(Oracle::load(Task::load(&entry, id)?)?);
        }
        Ok(Self { seed: Some(seed.to_owned()), oracles })
    }
}
