//! The requests that a cloud's stand-in has answered, and ways to interrupt its client at a write.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::stand_in::{Reply, Request, lock, serial};

/// One request, with the status of its answer.
#[derive(Clone, Debug)]
pub struct Call {
    /// Orders the calls of all stand-ins.
    pub serial: u64,
    /// The cluster's name, or in IAM the role's. It is empty if the request names neither.
    pub subject: String,
    /// The caller's client id or access key id.
    pub login: String,
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// The JSON, or the fields of a form for AWS. It is null for any other body.
    pub body: Value,
    pub status: u16,
    /// Whether it asks for a change. A dry run does not, and nor does a POST that only reads.
    pub is_write: bool,
}

impl Call {
    pub(crate) fn new(request: &Request, subject: &str, login: &str, status: u16) -> Self {
        Self {
            serial: serial(),
            subject: subject.into(),
            login: login.into(),
            method: request.method.clone(),
            path: request.path.clone(),
            query: request.query.clone(),
            body: request.json(),
            status,
            is_write: false,
        }
    }

    fn is_about(&self, prefix: &str) -> bool {
        self.subject.starts_with(prefix) || self.login.starts_with(prefix)
    }
}

/// What becomes of the reply to a write that has been carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Sent,
    /// The connection is closed without it.
    Dropped,
}

type Hook = Arc<dyn Fn(&Call) -> Fate + Send + Sync>;

/// Clones are handles to the same log.
///
/// A `prefix` selects the calls whose subject or login starts with it. Some requests name no
/// cluster, so a test that needs those too gives its cluster a login with the same name.
#[derive(Clone, Default)]
pub struct Traffic(Arc<Mutex<Log>>);

#[derive(Default)]
struct Log {
    calls: Vec<Call>,
    hooks: BTreeMap<String, Hook>,
}

impl Traffic {
    /// Oldest first.
    pub fn calls(&self, prefix: &str) -> Vec<Call> {
        let log = lock(&self.0);
        let chosen = log.calls.iter().filter(|call| call.is_about(prefix));
        chosen.cloned().collect()
    }

    /// The writes that were asked for, whether or not they were accepted.
    pub fn writes(&self, prefix: &str) -> Vec<Call> {
        let log = lock(&self.0);
        let is_chosen = |call: &&Call| call.is_write && call.is_about(prefix);
        log.calls.iter().filter(is_chosen).cloned().collect()
    }

    /// Calls `hook` between each accepted write and its reply, in place of this prefix's earlier
    /// hook. It runs on a thread of its own, and may block.
    pub fn on_write(&self, prefix: &str, hook: impl Fn(&Call) -> Fate + Send + Sync + 'static) {
        lock(&self.0).hooks.insert(prefix.into(), Arc::new(hook));
    }

    /// Carries out the `n`-th accepted write from now, counted from 1. Then it calls `act`, which
    /// may kill the client, and drops the reply.
    pub fn interrupt(&self, prefix: &str, n: usize, act: impl Fn(&Call) + Send + Sync + 'static) {
        let count = AtomicUsize::new(0);
        self.on_write(prefix, move |call| {
            if count.fetch_add(1, Ordering::Relaxed) + 1 != n {
                return Fate::Sent;
            }
            act(call);
            Fate::Dropped
        });
    }

    pub fn drop_reply(&self, prefix: &str, n: usize) {
        self.interrupt(prefix, n, |_| ());
    }

    /// Logs a call, and gives what its client is to get.
    pub(crate) async fn pass(&self, call: Call, reply: Reply) -> Reply {
        let hook = {
            let mut log = lock(&self.0);
            log.calls.push(call.clone());
            let is_accepted_write = call.is_write && call.status < 300;
            let mut hooks = log.hooks.iter().rev().filter(|_| is_accepted_write);
            let chosen = hooks.find(|(prefix, _)| call.is_about(prefix));
            chosen.map(|(_, hook)| Arc::clone(hook))
        };
        let Some(hook) = hook else {
            return reply;
        };
        let (send, fate) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || send.send(hook(&call)).is_ok());
        match fate.await {
            Ok(Fate::Sent) => reply,
            _ => Reply::dropped(),
        }
    }
}
