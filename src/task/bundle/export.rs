//! Writes a bundle.

use super::{
    IMAGE_FOLDER, KERNEL_FOLDER, Listed, MANIFEST_FILE, Manifest, Part, SUITES_FOLDER, VMM_FOLDER,
};
use crate::sandbox::{Cache, GuestFiles, ImageSource, Programs, ToolImage, firecracker_files};
use crate::task::suite::Suite;
use crate::util::error::{Blame, bad_input};
use crate::util::format::Format;
use crate::util::progress::{self, Step};
use crate::util::{digest, files};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// From a path in the bundle to the file on this host.
type Sources = BTreeMap<PathBuf, PathBuf>;

/// `out` appears whole or not at all, and only its owner can read it: suites hold answers.
pub async fn export(
    cache: &Cache,
    programs: &Programs,
    source: &ImageSource,
    suites: &[PathBuf],
    out: &Path,
) -> Result<Vec<Part>> {
    if out.symlink_metadata().is_ok() {
        return Err(bad_input!("{}: exists already; choose another name", out.display()));
    }
    let folder = std::path::absolute(out)?.parent().unwrap_or(out).to_owned();
    let partial = tempfile::NamedTempFile::new_in(&folder).blame(folder.display())?;
    let mut sources = Sources::new();
    let suite_parts = suites.iter().map(|suite| add_suite(&mut sources, suite));
    let suite_parts = suite_parts.collect::<Result<Vec<_>>>()?;
    add_vmm(&mut sources, cache, source).await?;
    let guest = GuestFiles::prepare(cache, programs, source).await?;
    add_folder(&mut sources, Path::new(IMAGE_FOLDER), guest.image.folder())?;
    add_folder(&mut sources, Path::new(KERNEL_FOLDER), guest.kernel.folder())?;

    let step = Step::start(format!("Writing {}", out.display()));
    let files = sources.iter().map(|(inside, outside)| Ok((inside.clone(), describe(outside)?)));
    let manifest = Manifest {
        format: Format::CURRENT,
        image_name: guest.image_name.clone(),
        tools: guest.tools,
        files: files.collect::<Result<_>>()?,
    };
    ensure!(
        manifest.files[&Path::new(IMAGE_FOLDER).join(ToolImage::FILE)].sha256 == guest.image.sha256,
        "{} is damaged; remove its folder, and build or import the image again",
        guest.image.path().display()
    );
    write(partial.as_file(), &manifest, &sources)
        .await
        .with_context(|| format!("writing {}", out.display()))?;
    let sha256 = digest::of_file(partial.path())?;
    let file = partial.persist_noclobber(out).blame(out.display())?;
    step.finish(&format!("{} MiB", file.metadata()?.len() >> 20));

    let mut parts = Part::of_guest(&guest.image_name, &guest.image, &guest.kernel);
    parts.extend(manifest.vmm_parts().chain(suite_parts));
    parts.push(Part::new("bundle", out.display(), Some(&sha256)));
    Ok(parts)
}

fn add_suite(sources: &mut Sources, suite: &Path) -> Result<Part> {
    Suite::open(suite, &[])?;
    let name = suite.canonicalize()?.file_name().unwrap_or_default().to_owned();
    let inside = Path::new(SUITES_FOLDER).join(&name);
    if sources.keys().any(|path| path.starts_with(&inside)) {
        return Err(bad_input!("two suites are named {name:?}; rename one of the folders"));
    }
    // Whatever else the user keeps in that folder is no part of the suite.
    for entry in Suite::ENTRIES.iter().filter(|entry| suite.join(entry).exists()) {
        add_folder(sources, &inside.join(entry), &suite.join(entry))?;
    }
    Ok(Part::new("suite", name.display(), None))
}

async fn add_vmm(sources: &mut Sources, cache: &Cache, source: &ImageSource) -> Result<()> {
    let files = firecracker_files(cache, source.vmm()).await?;
    if files.is_empty() {
        progress::note(
            "warning: this host has no Firecracker, so the bundle has none. To include one, put \
             firecracker and jailer on the PATH and export again.",
        );
    }
    sources.extend(files.into_iter().map(|(name, path)| (Path::new(VMM_FOLDER).join(name), path)));
    Ok(())
}

fn add_folder(sources: &mut Sources, inside: &Path, outside: &Path) -> Result<()> {
    let kind = outside.symlink_metadata().blame(outside.display())?.file_type();
    if inside.to_str().is_none() {
        return Err(bad_input!("{}: its name is not UTF-8; rename it", outside.display()));
    } else if kind.is_dir() {
        for path in files::list(outside)? {
            add_folder(sources, &inside.join(path.file_name().unwrap_or_default()), &path)?;
        }
    } else if kind.is_file() {
        sources.insert(inside.to_owned(), outside.to_owned());
    } else {
        return Err(bad_input!("{}: not a regular file; put a copy here", outside.display()));
    }
    Ok(())
}

fn describe(path: &Path) -> Result<Listed> {
    let (sha256, metadata) = (digest::of_file(path)?, path.metadata()?);
    let executable = metadata.permissions().mode() & 0o100 != 0;
    Ok(Listed { bytes: metadata.len(), sha256, executable })
}

async fn write(file: &File, manifest: &Manifest, sources: &Sources) -> Result<()> {
    let mut archive = tar::Builder::new(BufWriter::with_capacity(1 << 20, file));
    let mut append = |path: &Path, bytes: u64, contents: &mut dyn Read| {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes);
        header.set_mode(0o600);
        archive.append_data(&mut header, path, contents.take(bytes))
    };
    let text = serde_json::to_vec_pretty(manifest)?;
    append(Path::new(MANIFEST_FILE), text.len() as u64, &mut &text[..])?;
    for (inside, outside) in sources {
        append(inside, manifest.files[inside].bytes, &mut File::open(outside)?)?;
        // Lets Ctrl-C in.
        tokio::task::yield_now().await;
    }
    archive.into_inner()?.flush()?;
    Ok(file.sync_all()?)
}
