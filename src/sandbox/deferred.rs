//! Takes a slow drop, such as a VM's, off the path of whoever lets go of it.

use std::ops::{Deref, DerefMut};

/// The value is dropped on one of the runtime's blocking threads, which its shutdown waits for.
pub struct DeferredDrop<T: Send + 'static>(Option<T>);

const HELD: &str = "the value is there until it is dropped";

impl<T: Send> DeferredDrop<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value))
    }

    pub fn into_inner(mut self) -> T {
        self.0.take().expect(HELD)
    }
}

impl<T: Send> Deref for DeferredDrop<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect(HELD)
    }
}

impl<T: Send> DerefMut for DeferredDrop<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect(HELD)
    }
}

impl<T: Send> Drop for DeferredDrop<T> {
    fn drop(&mut self) {
        if let (Some(value), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn_blocking(|| drop(value));
        }
    }
}
