//! Makes tasks from their templates and a seed.
//!
//! A template's `parameters.py` draws its values, and its source is compiled, both in a VM. The
//! result therefore depends on the seed and the image, and on nothing else about the host.

use super::templates::{BuildSpec, Provenance, README, RECIPE_FILE, Template};
use super::{MANIFEST_FILE, Manifest};
use crate::sandbox::{Command, Contents, DriveFile, Sandbox, Sandboxes};
use crate::task::{METADATA_FILE, Metadata, PRIVATE_FOLDER, README_FILE, Task};
use crate::util::error::Blame;
use crate::util::files::NewFolder;
use crate::util::format::Format;
use crate::util::progress::Step;
use crate::util::{digest, files, template, text, user_file};
use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};
use std::path::Path;
use std::time::Duration;

const BUILD_TIMEOUT: Duration = Duration::from_secs(600);

/// Writes a suite into `out`, which must be missing or empty. It appears whole or not at all.
pub async fn generate_into(
    out: &Path,
    seed: &str,
    ids: &[String],
    sandboxes: impl Future<Output = Result<Sandboxes>>,
) -> Result<()> {
    let suite = NewFolder::at(out).blame("--out")?;
    let sandboxes = sandboxes.await?;
    let mut generator = Generator::new(&sandboxes, seed);
    for id in ids {
        generator.write(id, suite.path()).await?;
    }
    let manifest = Manifest {
        format: Format::CURRENT,
        seed: seed.to_owned(),
        image_sha256: sandboxes.files().image.sha256.clone(),
    };
    files::write_json(&suite.path().join(MANIFEST_FILE), &manifest)?;
    suite.finish()
}

/// Builds any number of tasks in one VM, which it starts when it first needs it.
pub struct Generator<'a> {
    sandboxes: &'a Sandboxes,
    seed: &'a str,
    sandbox: Option<Sandbox>,
}

impl<'a> Generator<'a> {
    pub fn new(sandboxes: &'a Sandboxes, seed: &'a str) -> Self {
        Self { sandboxes, seed, sandbox: None }
    }

    pub fn cache_key(&self, id: &str) -> Result<String> {
        Ok(digest::of_parts([
            self.seed,
            &self.sandboxes.files().image.sha256,
            &Template::find(id)?.digest(),
        ]))
    }

    /// Each use gets its own seed, from which neither the suite's nor any other can be worked out.
    fn seed_for(&self, id: &str, purpose: &str) -> String {
        digest::of_parts([self.seed, id, purpose])
    }

    /// Writes the task `id` into the suite at `suite`.
    pub async fn write(&mut self, id: &str, suite: &Path) -> Result<()> {
        let step = Step::start(format!("Generating {id}"));
        let template = Template::find(id)?;
        let recipe: BuildSpec = user_file::parse_yaml(template.text(RECIPE_FILE)?)?;
        let metadata_text = template.text(METADATA_FILE)?;
        let metadata: Metadata = user_file::parse_yaml(metadata_text)?;

        let mut values = self.draw(id, &template, "parameters").await?;
        // What another seed gives makes a control that must be rejected.
        values.insert("other".to_owned(), self.draw(id, &template, "other").await?.into());
        values.insert("username_seed".to_owned(), self.seed_for(id, "usernames").into());
        let source = template::render(
            &recipe.source,
            template.text(&format!("{}.j2", recipe.source))?,
            &values,
        )?;

        self.sandbox()
            .await?
            .write_file(&format!("/work/{id}/{}", recipe.source), source.clone().into(), false)
            .await?;
        self.run(id, Command::shell(&recipe.build, BUILD_TIMEOUT)).await?;
        let binary =
            self.sandbox().await?.read_file(&format!("/work/{id}/{}", metadata.binary)).await?;

        let size = binary.len();
        let public_files = vec![
            DriveFile::program(&metadata.binary, binary),
            DriveFile::new(METADATA_FILE, metadata_text),
            DriveFile::new(README_FILE, template::render(README_FILE, README, &metadata)?),
        ];
        Task::write_public(suite, id, public_files)?;
        let private = suite.join(PRIVATE_FOLDER).join(id);
        template.write_oracle(&private, &values)?;
        files::write(&private.join(&recipe.source), &source)?;
        let source_lines = source.lines().filter(|line| !line.trim().is_empty()).count();
        let provenance =
            Provenance { format: Format::CURRENT, mechanism: recipe.mechanism, source_lines };
        files::write_json(&private.join(Provenance::FILE), &provenance)?;
        step.finish(&format!("{size} bytes"));
        Ok(())
    }

    async fn draw(
        &mut self,
        id: &str,
        template: &Template,
        purpose: &str,
    ) -> Result<Map<String, Value>> {
        let argv = ["python3", "-c", template.text("parameters.py")?, &self.seed_for(id, purpose)];
        Ok(serde_json::from_slice(&self.run(id, Command::new(argv, BUILD_TIMEOUT)).await?)?)
    }

    async fn sandbox(&mut self) -> Result<&mut Sandbox> {
        let sandbox = match self.sandbox.take() {
            Some(sandbox) => sandbox,
            None => self.sandboxes.start(Contents::default()).await?,
        };
        Ok(self.sandbox.insert(sandbox))
    }

    /// Runs a command in the task's own folder, and returns its stdout.
    async fn run(&mut self, id: &str, mut command: Command) -> Result<Vec<u8>> {
        command.spawn.folder = format!("/work/{id}");
        let completed =
            self.sandbox().await?.run(command).await.with_context(|| format!("building {id}"))?;
        let errors = text::last_lines(&completed.stderr.head, 20);
        ensure!(
            completed.succeeded(),
            "building {id}: a command {}:\n{errors}",
            completed.describe_ending()
        );
        Ok(completed.stdout.head)
    }
}
