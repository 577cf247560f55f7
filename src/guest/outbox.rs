//! The way from init's tasks to the host.

use crate::protocol::{Event, ProcessEvent, ProcessId};
use tokio::sync::mpsc;

/// The queue is short, so a host that reads slowly slows the writers.
const QUEUE_LENGTH: usize = 8;

/// The queue of events for the host.
#[derive(Clone)]
pub struct Outbox(mpsc::Sender<Event>);

impl Outbox {
    pub fn new() -> (Self, mpsc::Receiver<Event>) {
        let (sender, receiver) = mpsc::channel(QUEUE_LENGTH);
        (Self(sender), receiver)
    }

    pub async fn send(&self, event: Event) {
        // The receiver lives as long as init.
        let _ = self.0.send(event).await;
    }
}

/// Sends one process's events to the host.
pub struct Reporter {
    pub id: ProcessId,
    pub outbox: Outbox,
}

impl Reporter {
    pub async fn send(&self, event: ProcessEvent) {
        self.outbox.send(Event::Process(self.id, event)).await;
    }
}
