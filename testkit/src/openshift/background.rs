//! Runs a stand-in on a runtime of its own, so that tests, which each have theirs, can share it.

use anyhow::Result;
use tokio::sync::oneshot;

/// Stops the work when dropped.
pub(crate) struct Background {
    _stop: oneshot::Sender<()>,
}

impl Background {
    /// An error ends the work and is printed under `name`.
    pub fn spawn<F>(name: &'static str, work: impl FnOnce() -> F + Send + 'static) -> Result<Self>
    where
        F: Future<Output = Result<()>>,
    {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let (stop, stopped) = oneshot::channel();
        std::thread::Builder::new().name(name.into()).spawn(move || {
            runtime.block_on(async {
                tokio::select! {
                    Err(error) = work() => crate::tools::note(&format!("the {name} stand-in stopped: {error:#}")),
                    _ = stopped => {}
                }
            });
        })?;
        Ok(Self { _stop: stop })
    }
}
