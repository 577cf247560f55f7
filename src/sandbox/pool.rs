//! Keeps a few VMs restored and unused, so that neither a run nor a verdict waits for one.

use super::Sandbox;
use super::factory::Factory;
use std::sync::{Arc, Mutex, PoisonError};
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

pub struct Pool {
    /// A failure takes a place too, so that a broken host is tried again only when a VM is wanted.
    ready: Mutex<mpsc::Receiver<Option<Sandbox>>>,
    additions: watch::Receiver<()>,
    _filler: AbortOnDropHandle<()>,
}

impl Pool {
    pub fn new(factory: Arc<Factory>, size: usize) -> Self {
        let ((places, ready), (added, additions)) = (mpsc::channel(size), watch::channel(()));
        let filler = tokio::spawn(async move {
            while let Ok(place) = places.reserve().await {
                let mut sandbox = factory.restore().await.ok();
                if let Some(restored) = &mut sandbox
                    && restored.run_no_op().await.is_err()
                {
                    sandbox = None;
                }
                place.send(sandbox);
                added.send_replace(());
            }
        });
        Self { ready: Mutex::new(ready), additions, _filler: AbortOnDropHandle::new(filler) }
    }

    /// Never waits: restoring another VM is as quick, and says what is wrong if anything is.
    pub fn take(&self) -> Option<Sandbox> {
        self.ready.lock().unwrap_or_else(PoisonError::into_inner).try_recv().ok()?
    }

    pub async fn wait_until_full(&self) {
        let is_full = |(): &()| {
            let ready = self.ready.lock().unwrap_or_else(PoisonError::into_inner);
            ready.len() == ready.max_capacity()
        };
        let _ = self.additions.clone().wait_for(is_full).await;
    }
}
