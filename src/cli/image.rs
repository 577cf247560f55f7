//! `crackmebench image`.

use super::options::{self, ImageOption};
use super::output;
use crate::sandbox::{Cache, GuestFiles, ImageSource, Recipe, ToolImage};
use crate::task::bundle::{self, Expectations, Part};
use crate::util::digest;
use crate::util::error::bad_input;
use anyhow::Result;
use serde_json::json;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build whatever the cache lacks, and print the digests
    Build {
        #[command(flatten)]
        image: ImageOption,
        /// Build a recipe of your own, which extends the default and names the image
        #[arg(long, value_name = "FILE", conflicts_with = "image")]
        recipe: Option<PathBuf>,
        /// Take the tools from this folder, in which a checkout's rootfs/build has built them
        #[arg(long, value_name = "DIR", conflicts_with_all = ["image", "recipe"])]
        from: Option<PathBuf>,
    },
    /// List the images that --image can name
    List {
        /// Print JSON, with the version of every package
        #[arg(long)]
        json: bool,
    },
    /// Write an image, its kernel, Firecracker and suites into one file for other hosts
    Export {
        /// The file to write
        file: PathBuf,
        #[command(flatten)]
        image: ImageOption,
        /// A suite to include; may be repeated
        #[arg(long = "suite", value_name = "DIR")]
        suites: Vec<PathBuf>,
    },
    /// Check an exported file, and install what it holds; needs no network
    Import {
        /// The file to read
        file: PathBuf,
        /// The digest of the whole file, as `image export` printed it
        #[arg(long, value_name = "HEX", value_parser = digest::parse)]
        sha256: Option<String>,
        /// The digests of firecracker and jailer, unless they are the pinned release
        #[arg(long, value_name = "HEX,HEX", value_delimiter = ',', value_parser = digest::parse)]
        vmm_sha256: Vec<String>,
        /// Where its suites go, each under its own name
        #[arg(long, value_name = "DIR", default_value = "suites")]
        suites_into: PathBuf,
    },
    /// Free the name of a built or imported image; a built-in name then has its own meaning again
    Forget {
        /// The image
        name: String,
    },
}

pub async fn run(command: Command) -> Result<ExitCode> {
    let cache = Cache::from_environment()?;
    match command {
        Command::Build { image, recipe, from } => build(&cache, image, recipe, from).await,
        Command::List { json } => list(&cache, json),
        Command::Export { file, image, suites } => {
            let (programs, source) = (options::programs()?, image.source(&cache)?);
            print_parts(bundle::export(&cache, &programs, &source, &suites, &file).await?)
        }
        Command::Import { file, sha256, vmm_sha256, suites_into } => {
            let expected = Expectations { bundle_sha256: sha256, vmm_sha256 };
            print_parts(bundle::import(&cache, &file, &expected, &suites_into).await?)
        }
        Command::Forget { name } => ImageSource::forget(&cache, &name),
    }?;
    Ok(ExitCode::SUCCESS)
}

async fn build(
    cache: &Cache,
    image: ImageOption,
    recipe: Option<PathBuf>,
    from: Option<PathBuf>,
) -> Result<()> {
    let source = match &recipe {
        Some(path) => ImageSource::Recipe(Recipe::read(path)?),
        None => image.source(cache)?,
    };
    if let Some(built) = from {
        let ImageSource::Recipe(recipe) = &source else {
            return Err(bad_input!(
                "--from needs an image that has a recipe here; leave it out, or name the recipe"
            ));
        };
        ToolImage::import_built(cache, recipe, &built).await?;
    }
    let files = GuestFiles::prepare(cache, &options::programs()?, &source).await?;
    if let (Some(_), ImageSource::Recipe(recipe)) = (recipe, &source) {
        ImageSource::remember(cache, recipe, &files)?;
    }
    print_parts(Part::of_guest(&files.image_name, &files.image, &files.kernel))
}

fn print_parts(parts: Vec<Part>) -> Result<()> {
    let row = |part: Part| [part.part.to_owned(), part.name, output::or_dash(part.sha256)];
    output::table(["part", "name", "sha256"], parts.into_iter().map(row))
}

fn list(cache: &Cache, json: bool) -> Result<()> {
    let (mut images, mut rows) = (Vec::new(), Vec::new());
    for name in ImageSource::names(cache)? {
        let source = ImageSource::named(cache, &name)?;
        let (image, kernel) = source.cached(cache)?.unzip();
        let state = match &source {
            _ if image.is_none() => "not built",
            ImageSource::Stored(stored) if stored.imported => "imported",
            _ => "built",
        };
        let bytes = image.as_ref().map(|image| image.path().metadata()).transpose()?;
        let bytes = bytes.map(|metadata| metadata.len());
        let (sha256, packages) = image.map(|image| (image.sha256, image.packages)).unzip();
        let (kernel, kernel_sha256) = kernel.map(|kernel| (kernel.version, kernel.sha256)).unzip();
        images.push(json!({
            "name": name, "state": state, "size_bytes": bytes, "sha256": sha256,
            "kernel_version": kernel, "kernel_sha256": kernel_sha256, "packages": packages,
        }));
        let mebibytes = output::or_dash(bytes.map(|bytes| bytes >> 20));
        rows.push([
            name,
            state.into(),
            mebibytes,
            output::or_dash(kernel),
            output::or_dash(sha256),
        ]);
    }
    if json {
        output::json(&images)
    } else {
        output::table(["image", "state", "MiB", "kernel", "sha256"], rows.into_iter())
    }
}
