//! One run: its VM, its clock, its submissions and its trace, whoever is driving.

mod clock;
pub(crate) mod observation;
pub(crate) mod submission;
pub(crate) mod tool_use;

use crate::error::BadInput;
use crate::oracle::{Candidate, Oracle};
use crate::protocol::Ending;
use crate::record::{Budget, End, EndReason, Event, Judgement, RunRecord, Trace, Verdict, seconds};
use crate::sandbox::{Command, Fault, Sandbox, Sandboxes, Submitted};
use crate::task::Task;
use crate::{digest, progress, text};
use anyhow::{Context, Result, anyhow};
use clock::Clock;
use serde::{Deserialize, Serialize};
use std::time::Duration;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tool_use::ToolUse;

/// A submission that was queued at the deadline needs a moment to reach the host.
const DELIVERY_GRACE: Duration = Duration::from_secs(1);

const SIGNAL_GRACE: Duration = Duration::from_millis(500);
const MAX_SCORING_RETRIES: u32 = 2;

/// What a run is allowed.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    /// Replaces each task's own limit.
    pub time_limit_seconds: Option<u64>,
    pub turn_limit: Option<u32>,
    /// Input and output, summed over the run's calls.
    pub token_limit: Option<u64>,
    pub command_timeout_seconds: u64,
    /// Of a command's stdout and stderr together.
    pub observation_bytes: usize,
}

impl Limits {
    pub fn budget_for(&self, task: &Task) -> Budget {
        Budget {
            time_limit_seconds: self.time_limit_seconds.unwrap_or(task.metadata.time_limit_seconds),
            turn_limit: self.turn_limit,
            token_limit: self.token_limit,
            command_timeout_seconds: self.command_timeout_seconds,
            max_submissions: task.metadata.max_submissions,
        }
    }
}

/// What a run is set in.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub sandboxes: &'a Sandboxes,
    pub oracle: &'a Oracle,
    pub limits: Limits,
}

/// A run in progress, as its driver sees it.
pub struct Attempt<'a> {
    setting: Setting<'a>,
    sandbox: &'a mut Sandbox,
    trace: &'a mut Trace,
    clock: &'a mut Clock,
    /// Until a verdict or the loss of the VM has ended the run.
    is_live: bool,
    agent_code_ran: bool,
    submissions: u32,
    /// Verdicts that the agent has yet to be told.
    news: Vec<String>,
    tool_use: ToolUse,
}

/// Carries out one run under `driver`, and returns its record. Fails only if it cannot be recorded.
pub async fn conduct(
    setting: Setting<'_>,
    mut trace: Trace,
    interrupt: &CancellationToken,
    driver: impl AsyncFnOnce(&mut Attempt<'_>) -> End,
) -> Result<RunRecord> {
    let task = setting.oracle.task();
    let time_limit_seconds = setting.limits.budget_for(task).time_limit_seconds;
    let mut clock = Clock::new(Duration::from_secs(time_limit_seconds));
    let mut kept = None;
    let play = async {
        let started = Instant::now();
        let sandbox = kept.insert(setting.sandboxes.start(task.for_an_agent()).await?);
        let isolation = Box::new(sandbox.evidence().clone());
        trace
            .record(Event::SandboxReady { boot_seconds: seconds(started.elapsed()), isolation })?;
        let mut attempt = Attempt {
            setting,
            sandbox,
            trace: &mut trace,
            clock: &mut clock,
            is_live: true,
            agent_code_ran: false,
            submissions: 0,
            news: Vec::new(),
            tool_use: ToolUse::default(),
        };
        let end = driver(&mut attempt).await;
        // A background process may have submitted since the last command.
        if attempt.is_live {
            attempt.stop_and_score().await?;
        }
        Ok::<_, End>(end)
    };
    let (Ok(mut end) | Err(mut end)) =
        interrupt.run_until_cancelled(play).await.unwrap_or(Err(EndReason::Interrupted.into()));
    // The time that it takes to stop an agent at its deadline is not the agent's.
    let elapsed = clock.elapsed().min(clock.limit());
    // Slurm and systemd signal the VMs along with the harness, which may be the last to notice.
    if end.end_reason == EndReason::HostError
        && tokio::time::timeout(SIGNAL_GRACE, interrupt.cancelled()).await.is_ok()
    {
        end = EndReason::Interrupted.into();
    }
    let folder = trace.folder().to_owned();
    let record = trace.finish(end, seconds(elapsed))?;
    if let Some(sandbox) = kept
        && let Err(error) = Trace::store_console(&folder, &text::plain(sandbox.console()))
    {
        progress::note(format!("warning: {error:#}"));
    }
    Ok(record)
}

impl<'a> Attempt<'a> {
    pub fn task(&self) -> &'a Task {
        self.setting.oracle.task()
    }

    pub fn oracle(&self) -> &'a Oracle {
        self.setting.oracle
    }

    pub fn limits(&self) -> Limits {
        self.setting.limits
    }

    pub fn time_limit(&self) -> Duration {
        self.clock.limit()
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        self.trace.record(event)
    }

    /// What `/harness/list_tools --json` prints in this very VM. Ask before the clock starts.
    pub async fn list_tools(&mut self) -> Result<String> {
        let command = Command::new(["/harness/list_tools", "--json"], Duration::from_secs(60));
        let completed = self.sandbox.run(command).await.context("listing the tools")?;
        anyhow::ensure!(
            completed.succeeded(),
            "/harness/list_tools {}",
            completed.describe_ending()
        );
        Ok(text::plain(completed.stdout.head))
    }

    pub fn start_clock(&mut self) {
        self.clock.start();
    }

    /// What is left of the time limit. With nothing left, the run is over.
    pub fn remaining(&self) -> Result<Duration, End> {
        self.clock.remaining().ok_or_else(|| EndReason::Timeout.into())
    }

    /// Waits for the driver's `work` on the agent's clock.
    pub async fn think<T>(&mut self, work: impl Future<Output = T>) -> Result<T, End> {
        let work = tokio::time::timeout(self.remaining()?, work);
        tokio::select! {
            result = work => result.map_err(|_| EndReason::Timeout.into()),
            never = self.sandbox.listen() => match never {},
        }
    }

    /// Gives back the time that a provider has `wasted`, and waits with the clock stopped.
    pub async fn wait_off_the_clock<T>(
        &mut self,
        wasted: Duration,
        wait: impl Future<Output = T>,
    ) -> Result<T, End> {
        self.clock.refund(wasted);
        self.stop_and_score().await?;
        let result = wait.await;
        self.resume().await.map(|()| result)
    }

    /// Runs the agent's command, scores what it submitted, and returns what to tell the agent.
    pub async fn command(&mut self, command: &str, reason: &str) -> Result<String, End> {
        let limits = self.setting.limits;
        let timeout = Duration::from_secs(limits.command_timeout_seconds).min(self.remaining()?);
        let tool_categories = self.tool_use.of(command);
        self.record(Event::Command {
            command: command.to_owned(),
            reason: reason.to_owned(),
            tool_categories,
        })?;
        self.agent_code_ran = true;
        let completed = match self.sandbox.run(Command::shell(command, timeout)).await {
            Ok(completed) => completed,
            Err(fault) => {
                if let Some(wait) = self.sandbox.take_cpu_wait() {
                    self.record(Event::CpuWait { wait_seconds: seconds(wait) })?;
                }
                return Err(self.lose_sandbox(fault).await);
            }
        };
        let result = observation::result_of(&completed, limits.observation_bytes);
        let description = observation::describe(&completed, &result);
        self.record(Event::CommandResult(result))?;
        if let Ending::NotStarted(cause) = completed.ending {
            let fault = Fault::Guest(format!("the shell no longer starts: {cause}"));
            return Err(self.lose_sandbox(fault).await);
        }
        if self.sandbox.has_submissions() {
            self.stop_and_score().await?;
            self.resume().await?;
        }
        Ok(std::iter::once(description).chain(self.news.drain(..)).collect::<Vec<_>>().join("\n"))
    }

    /// The agent's processes stand still whenever its clock does.
    async fn stop_and_score(&mut self) -> Result<(), End> {
        match self.sandbox.set_frozen(true).await {
            Ok(()) => self.score_submissions().await,
            Err(fault) => Err(self.lose_sandbox(fault).await),
        }
    }

    async fn resume(&mut self) -> Result<(), End> {
        self.clock.start();
        match self.sandbox.set_frozen(false).await {
            Ok(()) => Ok(()),
            Err(fault) => Err(self.lose_sandbox(fault).await),
        }
    }

    /// What was submitted before the VM failed still counts.
    async fn lose_sandbox(&mut self, fault: Fault) -> End {
        self.is_live = false;
        self.score_submissions().await.err().unwrap_or_else(|| match fault {
            Fault::Guest(cause) if self.agent_code_ran => EndReason::SandboxBroken.because(cause),
            fault => anyhow!(fault).into(),
        })
    }

    /// Stops the clock, and leaves it stopped.
    async fn score_submissions(&mut self) -> Result<(), End> {
        self.clock.stop();
        for Submitted { bytes, received } in self.sandbox.take_submissions() {
            let at = self.clock.reading_at(received);
            if at <= self.clock.limit() + DELIVERY_GRACE {
                let scored =
                    self.score(submission::parse(&bytes), at.min(self.clock.limit())).await;
                scored.inspect_err(|_| self.is_live = false)?;
            }
        }
        Ok(())
    }

    /// Another try at scoring costs nothing, unlike another run.
    async fn judge(&mut self, candidate: &Candidate) -> Result<Judgement> {
        let Setting { oracle, sandboxes, .. } = self.setting;
        for _ in 0..MAX_SCORING_RETRIES {
            match oracle.score(sandboxes, candidate).await {
                Err(error) if !error.is::<BadInput>() => self
                    .record(Event::ScoringRetry { cause: text::one_line(format!("{error:#}")) })?,
                result => return result.context("scoring"),
            }
        }
        oracle.score(sandboxes, candidate).await.context("scoring")
    }

    async fn score(
        &mut self,
        candidate: Result<Candidate, String>,
        at: Duration,
    ) -> Result<(), End> {
        self.submissions += 1;
        let (number, started) = (self.submissions, Instant::now());
        let (mut file, mut sha256) = (None, None);
        if let Ok(candidate) = &candidate {
            self.trace.store(file.insert(candidate.kind.file_name(number)), &candidate.bytes)?;
            sha256 = Some(digest::of_bytes(&candidate.bytes));
        }
        self.record(Event::Submission { number, at_seconds: seconds(at), file, sha256 })?;
        let judgement = match candidate {
            Ok(candidate) => self.judge(&candidate).await?,
            Err(problem) => Judgement::malformed(problem),
        };
        let remaining = self.task().metadata.max_submissions - number;
        let verdict = judgement.verdict;
        self.news.push(observation::describe_verdict(number, &judgement, remaining));
        self.record(Event::Verdict {
            number,
            judgement,
            scoring_seconds: seconds(started.elapsed()),
        })?;
        match (verdict, remaining) {
            (Verdict::Accepted, _) => Err(EndReason::Solved.into()),
            (_, 0) => Err(EndReason::OutOfSubmissions.into()),
            _ => Ok(()),
        }
    }
}
