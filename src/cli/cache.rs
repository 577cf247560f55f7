//! `crackmebench cache`.

use super::output;
use crate::sandbox::{Cache, DiskUsage, ImageSource};
use crate::util::text;
use anyhow::Result;
use indicatif::HumanBytes;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Remove all that is made again when it is needed: snapshots, drives, generated tasks and the like
    #[arg(long)]
    prune: bool,
    /// Count as prunable the images and kernels that `image list` no longer names; a rebuilt one will differ
    #[arg(long)]
    unnamed_images: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { prune, unnamed_images, json }: Arguments) -> Result<ExitCode> {
    let cache = Cache::from_environment()?;
    if prune {
        cache.take_for_pruning()?;
    }
    let named = unnamed_images.then(|| named_parts(&cache)).transpose()?;
    let keep =
        |entry: &Path| named.as_ref().is_none_or(|named| named.iter().any(|part| part == entry));
    let total = |usages: &[DiskUsage]| usages.iter().map(|usage| usage.bytes).sum::<u64>();
    let (mut usages, mut freed_bytes) = (cache.disk_usage(&keep)?, None);
    if prune {
        cache.prune(&keep)?;
        let before = std::mem::replace(&mut usages, cache.disk_usage(&keep)?);
        freed_bytes = Some(total(&before).saturating_sub(total(&usages)));
    }
    let bytes = total(&usages);
    let prunable_bytes = usages.iter().map(|usage| usage.prunable_bytes).sum();
    if json {
        output::json(&json!({
            "folder": cache.root().to_string_lossy(), "bytes": bytes, "prunable_bytes": prunable_bytes,
            "freed_bytes": freed_bytes, "kinds": usages,
        }))?;
        return Ok(ExitCode::SUCCESS);
    }
    let row = |usage: &DiskUsage| {
        let [size, prunable] =
            [usage.bytes, usage.prunable_bytes].map(|bytes| HumanBytes(bytes).to_string());
        [usage.kind.to_string(), usage.entries.to_string(), size, prunable]
    };
    output::table(
        ["kind", "entries", "size", "prunable"],
        usages.iter().filter(|it| it.entries > 0).map(row),
    )?;
    let outlook = match freed_bytes {
        Some(freed) => format!("Freed {}.", HumanBytes(freed)),
        None => format!("With --prune, {} would be freed.", HumanBytes(prunable_bytes)),
    };
    output::line(text::plain(format!(
        "\n{} in {}. {outlook}",
        HumanBytes(bytes),
        cache.root().display()
    )))?;
    Ok(ExitCode::SUCCESS)
}

fn named_parts(cache: &Cache) -> Result<Vec<PathBuf>> {
    let mut parts = Vec::new();
    for name in ImageSource::names(cache)? {
        parts.extend(ImageSource::named(cache, &name)?.parts(cache).into_iter().flatten());
    }
    Ok(parts)
}
