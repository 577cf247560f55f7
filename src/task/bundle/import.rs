//! Checks a bundle, and then installs it.
//!
//! The kernel and the image run only in VMs, so their digests guard against damage. Firecracker runs
//! on the host, so its digest must come from somewhere other than the bundle.

use super::{
    IMAGE_FOLDER, KERNEL_FOLDER, MANIFEST_FILE, MAX_BUNDLE_BYTES, MAX_MANIFEST_BYTES, Manifest,
    Part, SUITES_FOLDER, VMM_FOLDER,
};
use crate::sandbox::{Cache, Kernel, Kind, Release, StoredImage, ToolImage};
use crate::util::error::{Blame, bad_input};
use crate::util::format::Format;
use crate::util::progress::Step;
use crate::util::{digest, files, text, user_file};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// Digests that the user has from a source that they trust.
pub struct Expectations {
    pub bundle_sha256: Option<String>,
    pub vmm_sha256: Vec<String>,
}

/// Nothing is installed unless all of the bundle is sound.
pub async fn import(
    cache: &Cache,
    bundle: &Path,
    expected: &Expectations,
    suites_folder: &Path,
) -> Result<Vec<Part>> {
    let step = Step::start(format!("Checking {}", bundle.display()));
    let file = File::open(bundle).blame(bundle.display())?;
    if let Some(wanted) = &expected.bundle_sha256 {
        digest::compare(&digest::of_file(bundle)?, wanted).blame(bundle.display())?;
    }
    let mut archive = tar::Archive::new(BufReader::with_capacity(1 << 20, file));
    let mut entries = archive.entries().blame(bundle.display())?;
    let manifest = read_manifest(&mut entries).blame(bundle.display())?;
    check_vmm(&manifest, expected).blame(bundle.display())?;
    let suites = new_suites(&manifest, suites_folder)?;

    let staging = tempfile::tempdir_in(cache.folder(Kind::Scratch)?)?;
    let staged = staging.path();
    unpack(entries, &manifest, staged).await.blame(bundle.display())?;
    let (image, kernel) = open_guest(&manifest, staged).blame(bundle.display())?;
    let mut parts = Part::of_guest(&manifest.image_name, &image, &kernel);
    parts.extend(manifest.vmm_parts());

    let vmm_folder = staged.join(VMM_FOLDER);
    if vmm_folder.join(Release::ARCHIVE_FILE).exists() {
        Release::official().unpack(&vmm_folder)?;
    }
    let install = async |folder: &'static str, kind: Kind| -> Result<String> {
        let files = manifest.under(folder).flat_map(|(path, listed)| {
            [path.as_os_str().as_encoded_bytes(), listed.sha256.as_bytes()]
        });
        let key = digest::of_parts(files);
        cache.entry(kind, &key, async |entry| Ok(fs::rename(staged.join(folder), entry)?)).await?;
        Ok(key)
    };
    let stored = StoredImage {
        format: Format::CURRENT,
        name: manifest.image_name.clone(),
        imported: true,
        image: install(IMAGE_FOLDER, Kind::Images).await?,
        kernel: install(KERNEL_FOLDER, Kind::Kernels).await?,
        vmm: match vmm_folder.exists() {
            true => Some(install(VMM_FOLDER, Kind::Vmms).await?),
            false => None,
        },
        tools: manifest.tools.clone(),
    };
    for name in suites {
        let target = suites_folder.join(&name);
        files::copy_folder(&staged.join(SUITES_FOLDER).join(name), &target)?;
        parts.push(Part::new("suite", target.display(), None));
    }
    stored.save(cache)?;
    step.finish("every file matches its digest");
    Ok(parts)
}

fn read_manifest(entries: &mut tar::Entries<'_, impl Read>) -> Result<Manifest> {
    let first = entries.next().and_then(Result::ok);
    let first = first.filter(|entry| *entry.path_bytes() == *MANIFEST_FILE.as_bytes());
    let first = first.context("not a bundle; make one with `crackmebench image export`")?;
    let manifest: Manifest =
        serde_json::from_reader(first.take(MAX_MANIFEST_BYTES)).context(MANIFEST_FILE)?;
    text::check_plain_name("the image's name", &manifest.image_name)?;
    let mut total_bytes: u64 = 0;
    for (path, listed) in &manifest.files {
        let is_in_a_part = [IMAGE_FOLDER, KERNEL_FOLDER, VMM_FOLDER, SUITES_FOLDER]
            .iter()
            .any(|folder| path.strip_prefix(folder).is_ok_and(user_file::stays_inside));
        ensure!(is_in_a_part, "the path {path:?} escapes the bundle's folders");
        total_bytes = total_bytes.saturating_add(listed.bytes);
    }
    ensure!(total_bytes <= MAX_BUNDLE_BYTES, "it holds more than {} GiB", MAX_BUNDLE_BYTES >> 30);
    Ok(manifest)
}

fn check_vmm(manifest: &Manifest, expected: &Expectations) -> Result<()> {
    let files: Vec<_> = manifest.under(VMM_FOLDER).collect();
    let names: Vec<_> = files.iter().filter_map(|(name, _)| name.to_str()).collect();
    match names[..] {
        [] => return Ok(()),
        [Release::ARCHIVE_FILE] => {
            return digest::compare(&files[0].1.sha256, &Release::official().sha256)
                .context("its Firecracker is not the release that this version pins");
        }
        [Release::FIRECRACKER_FILE, Release::JAILER_FILE] => {}
        _ => bail!("its {VMM_FOLDER} folder holds {}", names.join(", ")),
    }
    for (name, listed) in files {
        ensure!(
            expected.vmm_sha256.contains(&listed.sha256),
            "its {} has the SHA-256 {}, which is not pinned. That program would run on this host, \
             so give the digests of firecracker and jailer, from a source that you trust, with \
             --vmm-sha256",
            name.display(),
            listed.sha256
        );
    }
    Ok(())
}

/// The names of the suites to write. One that is there already, unchanged, is left out.
fn new_suites(manifest: &Manifest, folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let mut names = BTreeSet::new();
    for (path, listed) in manifest.under(SUITES_FOLDER) {
        let name = PathBuf::from(path.iter().next().unwrap_or_default());
        if files::is_missing_or_empty(&folder.join(&name)) {
            names.insert(name);
        } else if digest::of_file(&folder.join(path)).ok().as_ref() != Some(&listed.sha256) {
            return Err(bad_input!(
                "{}: holds something else; choose another folder with --suites-into",
                folder.join(name).display()
            ));
        }
    }
    Ok(names)
}

async fn unpack(
    entries: tar::Entries<'_, impl Read>,
    manifest: &Manifest,
    folder: &Path,
) -> Result<()> {
    const ADVICE: &str = "copy or export the bundle again";
    let mut awaited: BTreeSet<_> = manifest.files.keys().collect();
    for entry in entries {
        let mut entry = entry.with_context(|| format!("it is damaged; {ADVICE}"))?;
        let path = entry.path()?.into_owned();
        let listed = awaited.take(&path).map(|path| &manifest.files[path]);
        let listed = listed.with_context(|| format!("{MANIFEST_FILE} does not list {path:?}"))?;
        let target = folder.join(&path);
        files::create_private_folder(target.parent().unwrap_or(folder))?;
        // Whatever kind of entry it claims to be, it becomes a regular file.
        let mode = if listed.executable { 0o755 } else { 0o644 };
        let mut file = File::options().write(true).create_new(true).mode(mode).open(&target)?;
        std::io::copy(&mut entry.by_ref().take(listed.bytes), &mut file)
            .with_context(|| format!("writing {}", target.display()))?;
        ensure!(digest::of_file(&target)? == listed.sha256, "{path:?} is damaged; {ADVICE}");
        // Lets Ctrl-C in.
        tokio::task::yield_now().await;
    }
    awaited.first().map_or(Ok(()), |path| bail!("it lacks {path:?}; {ADVICE}"))
}

/// Results record the digests that the parts state, so those must be the true ones.
fn open_guest(manifest: &Manifest, staged: &Path) -> Result<(ToolImage, Kernel)> {
    let image = ToolImage::open(&staged.join(IMAGE_FOLDER))?;
    let kernel = Kernel::open(&staged.join(KERNEL_FOLDER))?;
    for (path, stated) in [(image.path(), &image.sha256), (kernel.path(), &kernel.sha256)] {
        let inside = path.strip_prefix(staged)?;
        let listed = manifest.files.get(inside).with_context(|| format!("it lacks {inside:?}"))?;
        digest::compare(&listed.sha256, stated).with_context(|| format!("{inside:?}"))?;
    }
    Ok((image, kernel))
}
