//! Builds the tool image: mmdebstrap installs Debian's packages, `rootfs/setup` adds the rest, and
//! the result is packed as EROFS.
//!
//! Only mmdebstrap needs a user namespace. Its archive is unpacked as whoever we are, and every
//! file is given to root in the image, so root and an ordinary user take the same path.

use super::{drive, recipe::Recipe};
use crate::cache::Cache;
use crate::process::{MKFS_EROFS, MMDEBSTRAP, NEWUIDMAP, Programs, TAR};
use crate::progress::Step;
use crate::user_file::Format;
use crate::{digest, files};
use anyhow::{Context, Result, ensure};
use nix::unistd::{User, geteuid};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

const MANIFEST_FILE: &str = "image.json";
/// Where `rootfs/setup` leaves the name and the version of each package, one on each line.
const PACKAGE_LIST: &str = "usr/share/crackmebench/packages.txt";

const DPKG_FILTERS: [&str; 5] = [
    "path-exclude=/usr/share/doc/*",
    "path-include=/usr/share/doc/*/copyright",
    "path-exclude=/usr/share/info/*",
    "path-exclude=/usr/share/locale/*/*",
    "path-exclude=/usr/share/man/*/*",
];
/// Device nodes need root to unpack, and the rest describes the machine that did the building.
const LEFT_OUT: [&str; 4] = ["./dev/*", "./etc/apt", "./etc/hostname", "./etc/resolv.conf"];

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
    pub(crate) const KIND: &str = "images";
    pub(crate) const FILE: &str = "image.erofs";

    pub(super) fn key(recipe: &Recipe) -> String {
        digest::of_parts([recipe.digest().as_str()].iter().chain(&DPKG_FILTERS).chain(&LEFT_OUT))
    }

    pub(super) async fn prepare(
        cache: &Cache,
        programs: &Programs,
        recipe: &Recipe,
    ) -> Result<Self> {
        let build = async |folder: &Path| build(folder, programs, recipe).await;
        Self::open(&cache.entry(Self::KIND, &Self::key(recipe), build).await?)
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
}

pub fn check_host() -> Result<()> {
    for dependency in [MMDEBSTRAP, TAR, MKFS_EROFS] {
        dependency.find()?;
    }
    if geteuid().is_root() {
        return Ok(());
    }
    NEWUIDMAP.find()?;
    let name = User::from_uid(geteuid())?.context("this user has no name")?.name;
    let ranges = std::fs::read_to_string("/etc/subuid").unwrap_or_default();
    ensure!(
        ranges.lines().any(|line| line.split(':').next() == Some(&name)),
        "{name} has no range in /etc/subuid, which an image build without root needs; add a free one: \
         sudo usermod --add-subuids 200000-265535 --add-subgids 200000-265535 {name}"
    );
    Ok(())
}

async fn build(folder: &Path, programs: &Programs, recipe: &Recipe) -> Result<()> {
    check_host()?;
    let step = Step::start(format!("Building the tool image {:?}", recipe.name));
    let (archive, tree, image) =
        (folder.join("root.tar"), folder.join("root"), folder.join(ToolImage::FILE));
    // Not in the cache: without root, mmdebstrap's hooks run as a user who cannot enter it.
    let setup = tempfile::Builder::new().prefix("crackmebench-setup-").tempdir()?;
    drive::write_tree(setup.path(), &recipe.setup)?;

    let mut install = Command::new(MMDEBSTRAP.find()?);
    install.arg(if geteuid().is_root() { "--mode=root" } else { "--mode=unshare" });
    install.args(["--variant=essential", "--architectures=amd64", "--format=tar"]);
    install.args(DPKG_FILTERS.map(|filter| format!("--dpkgopt={filter}")));
    install.arg(r#"--customize-hook=sh "$SETUP/customize" "$1""#).env("SETUP", setup.path());
    install
        .arg(format!("--include={}", recipe.package_list()))
        .arg(&recipe.debian_release)
        .arg(&archive);
    programs.run_tool(&mut install, &step).await?;

    step.detail("unpacking");
    std::fs::create_dir(&tree)?;
    let mut unpack = Command::new(TAR.find()?);
    unpack.args(["--extract", "--same-permissions", "--no-same-owner", "--file=../root.tar"]);
    unpack.args(LEFT_OUT.map(|path| format!("--exclude={path}"))).current_dir(&tree);
    programs.run_tool(&mut unpack, &step).await?;
    std::fs::remove_file(archive)?;

    // Python checks its bytecode against the time of each source file, so the times must stay.
    step.detail("compressing");
    let mut pack = Command::new(MKFS_EROFS.find()?);
    pack.args(drive::MKFS_OPTIONS).args(["-zlz4", "--preserve-mtime"]).arg(&image).arg(&tree);
    programs.run_tool(&mut pack, &step).await?;

    let packages: BTreeMap<_, _> = String::from_utf8_lossy(&files::read(&tree.join(PACKAGE_LIST))?)
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(name, version)| (name.to_owned(), version.to_owned()))
        .collect();
    std::fs::remove_dir_all(tree)?;
    let sha256 = digest::of_file(&image)?;
    step.finish(&format!("{} packages, {} MiB", packages.len(), image.metadata()?.len() >> 20));
    files::write_json(
        &folder.join(MANIFEST_FILE),
        &ToolImage { format: Format::CURRENT, sha256, packages, folder: folder.to_owned() },
    )
}
