//! The provider is killed at each outside write in turn, and must end where an unbroken run does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testkit::kube::{Ref, is_true, secret_data};
use testkit::{hub, wait};

use super::rig::{
    FORCED, Fleet, IMPORT, Member, is_outside_write, is_settled, repository_secret, seeded_objects,
};
use testkit::tap::{Call, Fault};

/// Where the provider dies, counting its outside writes from 1.
#[derive(Clone, Copy, Debug)]
pub enum Crash {
    Never,
    /// The write takes effect, and nothing after it does, not even a status.
    After(usize),
    /// The write is never made, but all that led up to it is.
    Before(usize),
}

/// One run, during which the provider is restarted as soon as it is stuck at its crash.
pub struct Run<'a> {
    pub fleet: &'a mut Fleet,
    stuck: Arc<AtomicBool>,
    crashed: bool,
}

impl<'a> Run<'a> {
    fn new(fleet: &'a mut Fleet, crash: Crash) -> Self {
        Self::counting(fleet, crash, is_outside_write)
    }

    /// Counts only these writes.
    pub fn counting(fleet: &'a mut Fleet, crash: Crash, counts: fn(&Call) -> bool) -> Self {
        let (stuck, mut seen) = (Arc::new(AtomicBool::new(false)), 0);
        let flag = Arc::clone(&stuck);
        fleet.rig.taps.inject(move |call| {
            let earlier = seen;
            seen += usize::from(counts(call));
            let dead = match crash {
                Crash::Never => false,
                Crash::After(n) => earlier >= n,
                Crash::Before(n) => seen >= n,
            };
            (dead && call.is_write()).then(|| {
                flag.store(true, Ordering::Relaxed);
                Fault::Hang
            })
        });
        Self {
            fleet,
            stuck,
            crashed: false,
        }
    }

    pub fn ensure_crashed(&self, crash: Crash) -> Result<()> {
        ensure!(
            self.crashed || matches!(crash, Crash::Never),
            "{crash:?} never came"
        );
        Ok(())
    }

    /// The check is given null once the object is gone.
    pub async fn until(&mut self, object: &Ref, check: impl Fn(&Value) -> bool) -> Result<Value> {
        let start = Instant::now();
        loop {
            if self.stuck.load(Ordering::Relaxed) && !self.crashed {
                self.fleet.rig.restart(&[]).await?;
                self.crashed = true;
            }
            let found = self.fleet.kube.get(object).await?.unwrap_or_default();
            if check(&found) {
                return Ok(found);
            }
            ensure!(
                start.elapsed() < wait::DEADLINE,
                "{object} is stuck at {:#}",
                found["status"]
            );
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    pub async fn remove(&mut self, object: &Ref) -> Result<()> {
        self.fleet.kube.delete(object).await?;
        self.until(object, Value::is_null).await.map(drop)
    }
}

/// What a run left, without the cluster's name.
fn anonymous(member: &Member, state: Value) -> String {
    format!("{state:#}").replace(&member.name, "NAME")
}

/// Registers a cluster, imports it again, and detaches it.
async fn registration_life(run: &mut Run<'_>, name: &str) -> Result<String> {
    let member = run.fleet.rosa(name).await?;
    let mut fields = json!({"clusterSet": "a", "labels": {"cloud": "Amazon"}});
    run.fleet.register(&member, fields.clone()).await?;
    run.until(&member.registration, |found| {
        is_settled(found) && is_true(found, "CredentialKept")
    })
    .await?;
    run.until(&member.managed_cluster, |found| is_true(found, IMPORT))
        .await?;

    fields["reimport"] = "again".into();
    run.fleet.register(&member, fields).await?;
    let done =
        |found: &Value| is_settled(found) && found["status"]["atProvider"]["reimported"] == "again";
    let registration = run.until(&member.registration, done).await?;
    let mut cluster = run
        .until(&member.managed_cluster, |found| {
            found["metadata"]["annotations"][FORCED] != ""
        })
        .await?;
    // A resource version is another in each run.
    let version = &mut cluster["metadata"]["annotations"]["slipway.crossplane.io/handed-over-at"];
    *version = version.is_string().into();
    let state = json!({
        "status": registration["status"]["atProvider"],
        "cluster": [cluster["metadata"]["labels"], cluster["metadata"]["annotations"], cluster["spec"]],
        "addons": run.fleet.get(&hub::addon_config(&member.name)).await?["spec"],
        "secret": run.fleet.exists(&member.import_secret).await?,
        "imports": run.fleet.imports(&member, 2).await?.len(),
    });
    run.remove(&member.registration).await?;
    ensure!(
        !run.fleet.exists(&member.managed_cluster).await?,
        "the ManagedCluster was left behind"
    );
    let credential = format!("slipway-provider/{}", run.fleet.rig.path(&member.name));
    ensure!(
        run.fleet
            .rig
            .vault
            .kv_metadata("secret", &credential)
            .await?
            .is_none(),
        "the credential was left behind"
    );
    Ok(anonymous(&member, state))
}

/// Seeds a cluster from a private repository, and deletes the seed.
async fn seed_life(run: &mut Run<'_>, member: &Member) -> Result<String> {
    run.fleet
        .seed(member, run.fleet.private_repository("1").await?)
        .await?;
    let seed = run.until(&member.seed, is_settled).await?;
    let works = run.fleet.works(member).await?;
    let mut state = vec![seed["status"]["atProvider"].clone()];
    state.extend(
        works
            .iter()
            .map(|work| json!([work["metadata"]["annotations"], work["spec"]])),
    );

    run.remove(&member.seed).await?;
    for work in &works {
        run.until(&Ref::of(work), Value::is_null).await?;
    }
    let [_, _, _, binding, set, _] = seeded_objects();
    for object in [binding, set, repository_secret()] {
        let found = run
            .fleet
            .remote
            .wait_for(&object, "its survival", |_| true)
            .await?;
        state.push(json!([
            found["spec"],
            found["subjects"],
            secret_data(&found)
        ]));
        run.fleet.remote.delete(&object).await?;
    }
    Ok(anonymous(member, state.into()))
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_registration_survives_a_crash_at_each_outside_write() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let unbroken = registration_life(&mut Run::new(&mut fleet, Crash::Never), "unbroken").await?;
    // The ManagedCluster, the add-ons, the Secret; the mark and the values of the provider's
    // credential; the Secret and the annotation; the deletion of the ManagedCluster and of the
    // credential.
    let writes = fleet
        .rig
        .taps
        .count(|call| is_outside_write(call) && call.status < 300);
    assert_eq!(writes, 9, "{:#?}", fleet.outside_writes());
    for n in 1..=writes {
        let mut run = Run::new(&mut fleet, Crash::After(n));
        assert_eq!(
            registration_life(&mut run, &format!("crash-{n}")).await?,
            unbroken,
            "after write {n}"
        );
        assert!(run.crashed, "there was no write {n}");
    }
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_seed_survives_a_crash_at_each_outside_write() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let prod = fleet.joined("prod").await?;
    let before = fleet.outside_writes().len();
    let unbroken = seed_life(&mut Run::new(&mut fleet, Crash::Never), &prod).await?;
    // Three works are created and deleted. The credential goes to the cluster just before the third
    // is created.
    let writes = fleet.outside_writes().len() - before;
    assert_eq!(writes, 6, "{:#?}", fleet.outside_writes());
    for crash in (1..=writes).map(Crash::After).chain([Crash::Before(3)]) {
        let mut run = Run::new(&mut fleet, crash);
        assert_eq!(seed_life(&mut run, &prod).await?, unbroken, "{crash:?}");
        assert!(run.crashed, "{crash:?} never came");
    }
    fleet.finish().await
}
