//! `crackmebench tasks`.

mod add;
mod check;
mod fetch;
mod list;

use super::options::{self, SuiteOption, TaskNames, VmOptions};
use crate::task;
use crate::task::suite::{self, Suite};
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a suite from a seed
    Generate {
        /// Decides every password, constant and hidden username
        #[arg(long, value_name = "TEXT", value_parser = options::seed)]
        seed: String,
        /// A new or empty folder
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        #[command(flatten)]
        names: TaskNames,
        #[command(flatten)]
        vm: VmOptions,
    },
    /// List a suite's tasks, or the paper's twenty
    List(Arguments),
    /// Score each task's controls, the answers whose verdicts are known, and look for shortcuts
    Check(Arguments),
    /// Make a task from a CrackMe of your own, and check it
    Add(Box<add::Arguments>),
    /// Download the paper's public tasks, or import your own downloads of them
    Fetch(fetch::Arguments),
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    suite: SuiteOption,
    #[command(flatten)]
    names: TaskNames,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    vm: VmOptions,
}

pub async fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Generate { seed, out, names, vm } => {
            let ids = task::select(&names.tasks, &suite::template_ids())?;
            suite::generate_into(&out, &seed, &ids, vm.sandboxes()).await?;
            list::print_suite(&Suite::open(&out, &[])?, false)
        }
        Command::List(arguments) => list::run(arguments).await,
        Command::Check(arguments) => check::run(arguments).await,
        Command::Add(arguments) => add::run(*arguments).await,
        Command::Fetch(arguments) => fetch::run(arguments).await,
    }
}
