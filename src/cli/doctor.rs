//! `crackmebench doctor`.

use super::options::{self, ModelOptions};
use super::{FAULT, output};
use crate::protocol::isolation::Backend;
use crate::run::attempt::Prompts;
use crate::run::drivers::agent::{Depth, check_model};
use crate::sandbox::{Cache, Finding, HostDiagnosis};
use anyhow::Result;
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Also prove each of these models' key and id, with two cheap turns
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    models: Vec<String>,
    #[command(flatten)]
    model_options: ModelOptions,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let models = arguments.model_options.choose(&arguments.models, None)?;
    let cache = Cache::from_environment()?;
    let HostDiagnosis { backend, mut checks, audit } =
        HostDiagnosis::make(&cache, options::programs()).await?;
    let mut ok = backend.is_some();
    for model in models {
        let system = Prompts::built_in_system_prompt()?;
        if let Some(check) = check_model(&model, system, Depth::TwoTurns).await {
            ok &= check.ok;
            checks.push(Finding {
                name: format!("model {}", model.name),
                ok: check.ok,
                detail: check.detail,
            });
        }
    }
    if arguments.json {
        output::json(&json!({"ok": ok, "backend": backend, "checks": checks, "audit": audit}))?;
    } else {
        let row = |check: Finding| {
            [check.name, if check.ok { "yes" } else { "no" }.to_owned(), check.detail]
        };
        output::table(["check", "ok", "detail"], checks.into_iter().map(row))?;
        output::line("")?;
        output::table(["audit", "ok", "detail"], audit.into_iter().map(row))?;
        output::line(match backend {
            Some(Backend::Firecracker) => "\nThis host can run tasks under Firecracker.",
            Some(Backend::Emulated) => "\nThis host can run tasks under emulation only.",
            None => "\nThis host cannot run tasks yet.",
        })?;
        if backend.is_some() && !ok {
            output::line("Not every model passed its check.")?;
        }
    }
    Ok(if ok { ExitCode::SUCCESS } else { FAULT.into() })
}
