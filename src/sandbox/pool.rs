//! Keeps VMs restored and unused, so that neither a run nor a verdict waits for one.

use super::factory::Factory;
use super::{Command, Sandbox, link};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::sync::{Semaphore, watch};
use tokio_util::task::AbortOnDropHandle;

/// A keygen's verdict takes two VMs, one after the other.
const FIRST_SIZE: usize = 2;

pub struct Pool {
    shared: Arc<Shared>,
    max_size: usize,
    additions: watch::Receiver<()>,
    _filler: AbortOnDropHandle<()>,
}

struct Shared {
    state: Mutex<State>,
    /// One permit for each VM that is to be restored.
    wanted: Semaphore,
}

struct State {
    /// A failure takes a place too, so that a broken host is tried again only when a VM is wanted.
    ready: VecDeque<Option<Sandbox>>,
    size: usize,
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pool {
    /// It grows by one VM whenever it is found empty, up to `max_size`.
    pub fn new(factory: Arc<Factory>, max_size: usize) -> Self {
        let state = Mutex::new(State { ready: VecDeque::new(), size: FIRST_SIZE });
        let shared = Arc::new(Shared { state, wanted: Semaphore::new(FIRST_SIZE) });
        let (added, additions) = watch::channel(());
        let filler = tokio::spawn(fill(factory, shared.clone(), added));
        Self { shared, max_size, additions, _filler: AbortOnDropHandle::new(filler) }
    }

    /// Never waits: restoring another VM is as quick, and says what is wrong if anything is.
    pub fn take(&self) -> Option<Sandbox> {
        let mut state = self.shared.state();
        let taken = state.ready.pop_front();
        let grows = taken.is_none() && state.size < self.max_size;
        state.size += usize::from(grows);
        self.shared.wanted.add_permits(usize::from(grows || taken.is_some()));
        taken?
    }

    pub async fn wait_until_full(&self) {
        let is_full = |(): &()| {
            let state = self.shared.state();
            state.ready.len() == state.size
        };
        let _ = self.additions.clone().wait_for(is_full).await;
    }
}

/// A pool of the first size restores one VM at a time, and a larger one more side by side.
async fn fill(factory: Arc<Factory>, shared: Arc<Shared>, added: watch::Sender<()>) {
    let mut restores = FuturesUnordered::new();
    loop {
        let has_room = restores.len() < shared.state().size / FIRST_SIZE;
        tokio::select! {
            Ok(permit) = shared.wanted.acquire(), if has_room => {
                permit.forget();
                restores.push(restore(&factory));
            }
            Some(sandbox) = restores.next() => {
                shared.state().ready.push_back(sandbox);
                added.send_replace(());
            }
        }
    }
}

/// A VM's first command faults in the memory that every command uses, and under emulation has its
/// code translated. This one starts no shell: a verdict needs none, and half of all VMs give one.
async fn restore(factory: &Factory) -> Option<Sandbox> {
    let mut sandbox = factory.restore().await.ok()?;
    let first_command = Command::new(["/bin/true"], link::PATIENCE);
    sandbox.run_unattached(first_command).await.ok().map(|_| sandbox)
}
