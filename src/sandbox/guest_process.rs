//! One process in a sandbox, as the host sees it.

use super::link::{Broken, PATIENCE};
use super::{Fault, Sandbox, Submitted};
use crate::protocol::{Ending, Event, ProcessEvent, ProcessId, Request, WindowSize};
use crate::util::text;
use std::collections::VecDeque;
use std::time::Duration;
use tokio::time::Instant;

/// Far more than a guest has on its way when it is asked to freeze.
const MAX_BACKLOG_BYTES: usize = 16 << 20;

/// A running process. Read its events up to `Exit` before using the sandbox for anything else.
pub struct GuestProcess<'a> {
    sandbox: &'a mut Sandbox,
    id: ProcessId,
    deadline: Instant,
    /// How many more bytes the guest may send on stdout and on stderr.
    output_allowed: [u64; 2],
    kill: Kill,
    /// An exit that is held back until the kill is complete.
    ending: Option<Ending>,
    /// What came while the host waited for the guest to freeze or thaw; `None` for a submission.
    backlog: VecDeque<Option<ProcessEvent>>,
}

#[derive(PartialEq)]
enum Kill {
    NotNeeded,
    Requested,
    Complete,
}

impl<'a> GuestProcess<'a> {
    pub(super) fn new(
        sandbox: &'a mut Sandbox,
        id: ProcessId,
        output_limit: Option<u32>,
        timeout: Duration,
    ) -> Self {
        let deadline = Instant::now() + timeout;
        let output_allowed = [output_limit.map_or(u64::MAX, u64::from); 2];
        Self {
            sandbox,
            id,
            deadline,
            output_allowed,
            kill: Kill::NotNeeded,
            ending: None,
            backlog: VecDeque::new(),
        }
    }

    /// The next thing that the process does.
    pub async fn next(&mut self) -> Result<ProcessEvent, Fault> {
        loop {
            if let Some(event) = self.next_unless_submitted().await? {
                return Ok(event);
            }
        }
    }

    /// `None` if a submission comes first.
    pub async fn next_unless_submitted(&mut self) -> Result<Option<ProcessEvent>, Fault> {
        if let Some(event) = self.backlog.pop_front() {
            return Ok(event);
        }
        loop {
            if self.kill != Kill::Requested
                && let Some(ending) = self.ending.take()
            {
                return Ok(Some(ProcessEvent::Exit(ending)));
            }
            let received = self.sandbox.link.receive_one(self.deadline).await;
            let Some(received) = received.transpose() else { return Ok(None) };
            match received.and_then(|event| self.accept(event)) {
                Ok(Some(event)) => return Ok(Some(event)),
                Ok(None) => {}
                Err(Broken::Silent) if self.kill == Kill::NotNeeded => {
                    (self.kill, self.deadline) = (Kill::Requested, Instant::now() + PATIENCE);
                    self.sandbox.send(Request::Kill(self.id)).await?;
                }
                Err(broken) => return Err(self.sandbox.blame(broken).await),
            }
        }
    }

    /// As [`Sandbox::set_frozen`]. Not for a process that has timed out.
    pub async fn set_frozen(&mut self, frozen: bool) -> Result<(), Fault> {
        self.sandbox.send(Request::SetFrozen(frozen)).await?;
        match self.wait_for_done().await {
            Ok(()) => Ok(()),
            Err(broken) => Err(self.sandbox.blame(broken).await),
        }
    }

    async fn wait_for_done(&mut self) -> Result<(), Broken> {
        let (deadline, mut room) = (Instant::now() + PATIENCE, MAX_BACKLOG_BYTES);
        loop {
            let event = match self.sandbox.link.receive_one(deadline).await? {
                Some(Event::Done) => return Ok(()),
                Some(event) => match self.accept(event)? {
                    None => continue,
                    event => event,
                },
                None => None,
            };
            let output = match &event {
                Some(ProcessEvent::Output(_, bytes)) => bytes.len(),
                _ => 0,
            };
            let too_much = || Broken::Violation("it would not stand still".to_owned());
            room = room.checked_sub(size_of::<ProcessEvent>() + output).ok_or_else(too_much)?;
            self.backlog.push_back(event);
        }
    }

    pub fn take_submissions(&mut self) -> Vec<Submitted> {
        self.backlog.retain(Option::is_some);
        self.sandbox.take_submissions()
    }

    /// Counted from now. It changes nothing for a process that has timed out.
    pub fn set_timeout(&mut self, timeout: Duration) {
        if !self.timed_out() {
            self.deadline = Instant::now() + timeout;
        }
    }

    /// Checks an event, and returns it if it is for the caller.
    fn accept(&mut self, event: Event) -> Result<Option<ProcessEvent>, Broken> {
        let event = match event {
            Event::Process(id, event) if id == self.id && self.ending.is_none() => event,
            Event::Done if self.kill == Kill::Requested => {
                self.kill = Kill::Complete;
                return Ok(None);
            }
            _ => return Err(Broken::out_of_turn()),
        };
        match event {
            ProcessEvent::Output(stream, ref bytes) => {
                let allowed = &mut self.output_allowed[stream as usize];
                let too_much = || Broken::Violation("more output than allowed".to_owned());
                *allowed = allowed.checked_sub(bytes.len() as u64).ok_or_else(too_much)?;
            }
            ProcessEvent::Exit(ending) => {
                self.ending = Some(match ending {
                    Ending::NotStarted(cause) => Ending::NotStarted(text::one_line(cause)),
                    ending => ending,
                });
                return Ok(None);
            }
            ProcessEvent::Skipped(..) | ProcessEvent::InputTaken | ProcessEvent::Exceeded(_) => {}
        }
        Ok(Some(event))
    }

    /// Whether the host killed it at its deadline.
    pub fn timed_out(&self) -> bool {
        self.kill != Kill::NotNeeded
    }

    /// With more than a little to send, wait for [`ProcessEvent::InputTaken`] between calls.
    pub async fn input(&mut self, bytes: Vec<u8>) -> Result<(), Fault> {
        self.sandbox.send(Request::Input(self.id, bytes)).await
    }

    pub async fn close_input(&mut self) -> Result<(), Fault> {
        self.sandbox.send(Request::CloseInput(self.id)).await
    }

    pub async fn resize(&mut self, size: WindowSize) -> Result<(), Fault> {
        self.sandbox.send(Request::Resize(self.id, size)).await
    }
}
