//! `crackmebench image`.

use super::{options, output};
use crate::cache::Cache;
use crate::image::{DEFAULT_IMAGE, GuestFiles, Recipe};
use anyhow::Result;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build whatever the cache lacks, and print the digests
    Build {
        /// The tool image
        #[arg(long, value_name = "NAME", default_value = DEFAULT_IMAGE)]
        image: String,
    },
}

pub async fn run(Command::Build { image }: Command) -> Result<ExitCode> {
    let recipe = Recipe::named(&image)?;
    let files =
        GuestFiles::prepare(&Cache::from_environment()?, &options::programs()?, &recipe).await?;
    let rows = [
        ["image".to_owned(), recipe.name, files.image.sha256],
        ["kernel".to_owned(), files.kernel.version, files.kernel.sha256],
    ];
    output::table(["part", "name", "sha256"], rows.into_iter())?;
    Ok(ExitCode::SUCCESS)
}
