//! The tool image, which `rootfs/build` makes from a recipe.

use super::drive::DriveFile;
use super::recipe::Recipe;
use super::scripts::{BUILD_IMAGE, CHECK_BUILD, PACK_IMAGE, check_host};
use crate::sandbox::cache::{Cache, Kind};
use crate::sandbox::process::Programs;
use crate::util::error::{Blame, bad_input};
use crate::util::format::Format;
use crate::util::progress::Step;
use crate::util::{digest, files};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

const MANIFEST_FILE: &str = "image.json";
/// The script leaves these beside the image: what it was given, and each package with its version.
const INPUTS_FILE: &str = "inputs";
const PACKAGE_LIST: &str = "packages.txt";

/// A built tool image. Debian's packages move on, so its digest, not its recipe, is its identity.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolImage {
    format: Format,
    pub sha256: String,
    /// The version of every installed package.
    pub packages: BTreeMap<String, String>,
    #[serde(skip)]
    folder: PathBuf,
}

impl ToolImage {
    pub(crate) const FILE: &str = "image.erofs";

    pub(super) fn key(recipe: &Recipe) -> String {
        digest::of_parts([&recipe.digest(), BUILD_IMAGE.text, PACK_IMAGE.text])
    }

    pub(super) async fn prepare(
        cache: &Cache,
        programs: &Programs,
        recipe: &Recipe,
    ) -> Result<Self> {
        let build = async |folder: &Path| build(folder, programs, recipe).await;
        Self::open(&cache.entry(Kind::Images, &Self::key(recipe), build).await?)
    }

    /// Copies in what `rootfs/build` has made of `recipe` in `built`.
    pub(crate) async fn import_built(cache: &Cache, recipe: &Recipe, built: &Path) -> Result<()> {
        if files::read(&built.join(INPUTS_FILE)).blame("--from")? != recipe.inputs() {
            return Err(bad_input!(
                "{}: built from another recipe; leave out --from",
                built.display()
            ));
        }
        let copy = async |folder: &Path| {
            let step = Step::start("Copying the tool image into the cache");
            for name in [PACKAGE_LIST, Self::FILE] {
                fs::copy(built.join(name), folder.join(name))
                    .with_context(|| format!("copying {}", built.join(name).display()))?;
            }
            step.finish(&describe(folder)?.summary()?);
            Ok(())
        };
        cache.entry(Kind::Images, &Self::key(recipe), copy).await.map(drop)
    }

    pub(crate) fn open(folder: &Path) -> Result<Self> {
        Ok(Self { folder: folder.to_owned(), ..files::read_json(&folder.join(MANIFEST_FILE))? })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(Self::FILE)
    }

    fn summary(&self) -> Result<String> {
        let mebibytes = self.path().metadata()?.len() >> 20;
        Ok(format!("{} packages, {mebibytes} MiB", self.packages.len()))
    }
}

/// Tries all that can be tried without building: it takes seconds, and needs the network.
pub async fn check_can_build(
    cache: &Cache,
    programs: Result<&Programs>,
    recipe: &Recipe,
) -> Result<()> {
    check_host(cache.root())?;
    let step = Step::start("Trying the first steps of an image build");
    let packages = recipe.package_list();
    let arguments = [recipe.debian_release.as_ref(), packages.as_ref()];
    CHECK_BUILD.run(programs?, &arguments, &step).await
}

async fn build(folder: &Path, programs: &Programs, recipe: &Recipe) -> Result<()> {
    check_host(folder)?;
    let step = Step::start(format!("Building the tool image {:?}", recipe.name));
    let setup = folder.join("setup");
    DriveFile::write_tree(&setup, &recipe.setup)?;
    let packages = recipe.package_list();
    let arguments =
        [setup.as_ref(), recipe.debian_release.as_ref(), packages.as_ref(), folder.as_ref()];
    BUILD_IMAGE.run(programs, &arguments, &step).await.context("building the tool image")?;
    fs::remove_dir_all(setup)?;
    fs::remove_file(folder.join(INPUTS_FILE))?;
    step.finish(&describe(folder)?.summary()?);
    Ok(())
}

/// Replaces the list of packages with a manifest.
fn describe(folder: &Path) -> Result<ToolImage> {
    let packages = String::from_utf8_lossy(&files::read(&folder.join(PACKAGE_LIST))?)
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(name, version)| (name.to_owned(), version.to_owned()))
        .collect();
    fs::remove_file(folder.join(PACKAGE_LIST))?;
    let sha256 = digest::of_file(&folder.join(ToolImage::FILE))?;
    let image = ToolImage { format: Format::CURRENT, sha256, packages, folder: folder.to_owned() };
    files::write_json(&folder.join(MANIFEST_FILE), &image)?;
    Ok(image)
}
