//! `crackmebench cache`.

use super::output;
use crate::sandbox::{Cache, Holding, ImageSource};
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
    let total = |holdings: &[Holding]| holdings.iter().map(|holding| holding.bytes).sum::<u64>();
    let (mut holdings, mut freed_bytes) = (cache.holdings(&keep)?, None);
    if prune {
        cache.prune(&keep)?;
        let before = std::mem::replace(&mut holdings, cache.holdings(&keep)?);
        freed_bytes = Some(total(&before).saturating_sub(total(&holdings)));
    }
    let bytes = total(&holdings);
    let prunable_bytes = holdings.iter().map(|holding| holding.prunable_bytes).sum();
    if json {
        output::json(&json!({
            "folder": cache.root().to_string_lossy(), "bytes": bytes, "prunable_bytes": prunable_bytes,
            "freed_bytes": freed_bytes, "kinds": holdings,
        }))?;
        return Ok(ExitCode::SUCCESS);
    }
    let row = |holding: &Holding| {
        let [size, prunable] =
            [holding.bytes, holding.prunable_bytes].map(|bytes| HumanBytes(bytes).to_string());
        [holding.kind.to_string(), holding.entries.to_string(), size, prunable]
    };
    output::table(
        ["kind", "entries", "size", "prunable"],
        holdings.iter().filter(|it| it.entries > 0).map(row),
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
