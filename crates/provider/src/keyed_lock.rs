//! A mutex for each key.

use std::sync::Arc;

use lockable::{AsyncLimit, InfallibleUnwrap, Lockable, LockableHashMap, SyncLimit};

/// `lockable::LockPool` is the same map, but it has no guard that can outlive a borrow of the pool.
type Locks = LockableHashMap<String, ()>;

/// Holds the lock of one key until it is dropped.
pub(crate) type KeyGuard = <Locks as Lockable<String, ()>>::OwnedGuard;

#[derive(Default)]
pub(crate) struct KeyedLock(Arc<Locks>);

impl KeyedLock {
    pub async fn lock(&self, key: String) -> KeyGuard {
        self.0
            .async_lock_owned(key, AsyncLimit::no_limit())
            .await
            .infallible_unwrap()
    }

    /// Returns `None` if the key is locked already.
    pub fn try_lock(&self, key: String) -> Option<KeyGuard> {
        self.0
            .try_lock_owned(key, SyncLimit::no_limit())
            .infallible_unwrap()
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_waiter_that_times_out_does_not_keep_the_key_locked() {
        let locks = KeyedLock::default();
        let guard = locks.lock("a".into()).await;
        let mut waiter = Box::pin(locks.lock("a".into()));
        assert!(waiter.as_mut().now_or_never().is_none());
        assert!(locks.try_lock("a".into()).is_none() && locks.try_lock("b".into()).is_some());
        drop(guard);
        drop(waiter);
        assert!(locks.try_lock("a".into()).is_some());
    }
}
