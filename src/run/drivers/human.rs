//! A person in place of a model, for a baseline.

use crate::results::record::End;
use crate::run::attempt::Attempt;
use crate::sandbox::{StdinReader, TerminalSession};
use crate::util::error::bad_input;
use crate::util::progress;
use anyhow::Result;
use std::time::Duration;
use tokio::time::timeout;

/// Keys that come this closely after the last run were meant for that.
const SETTLING_TIME: Duration = Duration::from_millis(300);

/// Whoever is at this program's terminal.
pub struct Person {
    keyboard: StdinReader,
}

impl Person {
    pub fn check_terminal() -> Result<()> {
        TerminalSession::is_possible().then_some(()).ok_or_else(|| {
            bad_input!("--models human needs a terminal; do not redirect stdin or stdout")
        })
    }

    pub fn at_the_terminal() -> Self {
        Self { keyboard: StdinReader::open() }
    }

    /// Waits for Enter. False if the input has ended.
    pub async fn is_ready_for(&mut self, run: &str) -> bool {
        while let Ok(Some(_)) = timeout(SETTLING_TIME, self.keyboard.next()).await {}
        progress::note(format!(
            "\nNext: {run}. Press Enter to see the task and start the clock, or Ctrl-C to go on later."
        ));
        self.keyboard.next().await.is_some()
    }

    /// Like a model, the person reads the task on the clock.
    pub async fn drive(&mut self, attempt: &mut Attempt<'_>) -> End {
        let work = async {
            let briefing = attempt.brief().await?.join("\n");
            let mut session = TerminalSession::open(&mut self.keyboard)?;
            session.say(briefing.trim_end()).await?;
            anyhow::Ok(attempt.shell(&mut session).await)
        };
        work.await.unwrap_or_else(End::from)
    }
}
