//! Tells the journey on stderr as it happens, when `SLIPWAY_NARRATE` is set. It only watches.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use testkit::cloud::is_cloud_resource;
use testkit::kube::{Change, Mirror, Ref, condition, is_true, text};
use testkit::world::Builder;
use testkit::yaml;
use tokio::task::JoinSet;

use super::{Arrival, STAGES, Tenant};

const ADOPTION_REFUSALS: [&str; 3] = ["OutsideLimits", "ClusterDiffers", "AlreadyManaged"];

#[derive(Clone)]
pub struct Narrator {
    on: bool,
    start: Instant,
    progress: Arc<Mutex<Progress>>,
}

#[derive(Default)]
struct Progress {
    mirror: Option<Mirror>,
    told: HashSet<(String, String)>,
}

impl Narrator {
    pub fn from_env() -> Self {
        Self {
            on: std::env::var_os("SLIPWAY_NARRATE").is_some(),
            start: Instant::now(),
            progress: Arc::default(),
        }
    }

    fn say(&self, lines: &str) {
        if self.on {
            eprintln!("{lines}");
        }
    }

    pub fn heading(&self, heading: &str) {
        self.catch_up();
        self.say(&format!("\n== {heading}"));
    }

    pub fn cast(&self, real_crossplane: bool) {
        let (real, stand_in) = if real_crossplane {
            ("Crossplane, ", "")
        } else {
            ("", "Crossplane, ")
        };
        self.say(&format!(
            "   Real:      function-slipway, provider-slipway, {real}Vault, Kubernetes' API server and garbage collector\n   \
             Stand-ins: {stand_in}Crossplane's AWS and Azure providers, the Workspace runner (no module is run),\n              \
             Azure Resource Manager, OpenShift Cluster Manager, IAM (moto),\n              \
             the hub's import controller and work agent, OpenShift's OAuth server and OLM\n   \
             Nothing leaves this machine."
        ));
    }

    pub fn tenant(&self, tenant: &Tenant) {
        self.say(match tenant.builder {
            Builder::Workspace => "\n   This team's clusters are built by Workspaces, the default:",
            Builder::Native => "\n   This team's profile says `builder: Native`, so the provider calls the clouds itself:",
        });
        for claim in &tenant.manifests {
            self.say("");
            let written = yaml::write(claim).unwrap_or_default();
            written
                .lines()
                .for_each(|line| self.say(&format!("   {line}")));
        }
    }

    /// Reports changes on the hub until the result is dropped.
    pub fn follow(&self, mirror: &Mirror) -> JoinSet<()> {
        let mut following = JoinSet::new();
        if self.on {
            self.say("");
            self.progress.lock().unwrap().mirror = Some(mirror.clone());
            let narrator = self.clone();
            following.spawn(async move {
                loop {
                    tokio::time::sleep(Duration::from_millis(500)).await;
                    narrator.catch_up();
                }
            });
        }
        following
    }

    fn catch_up(&self) {
        let mut progress = self.progress.lock().unwrap();
        for news in progress
            .mirror
            .iter()
            .flat_map(Mirror::history)
            .collect::<Vec<_>>()
            .iter()
            .flat_map(news)
        {
            if progress.told.insert(news.clone()) {
                self.say(&format!(
                    "   {:>4} s  {:<18} {}",
                    self.start.elapsed().as_secs(),
                    news.0,
                    news.1
                ));
            }
        }
    }

    pub fn arrival(&self, arrival: &Arrival) {
        let (mount, path) = arrival.vault_entry();
        let state = |kind| text(&condition(&arrival.managed_cluster, kind)["status"]);
        self.say(&format!(
            "\n   {}\n     Vault entry  {mount}/{path}\n     its keys     {}\n     on the hub   {}, joined: {}, available: {}",
            Ref::of(&arrival.claim),
            arrival.vault_keys.join(", "),
            Ref::of(&arrival.managed_cluster),
            state("ManagedClusterJoined"),
            state("ManagedClusterConditionAvailable"),
        ));
    }
}

/// What is worth telling about one version of an object, each with the name of the claim that it
/// concerns.
fn news(change: &Change) -> Vec<(String, String)> {
    let (object, kind) = (&*change.object, text(&change.object["kind"]));
    if ["Aro", "Rosa"].contains(&kind) {
        let reached = STAGES
            .iter()
            .chain(&["Ready"])
            .filter(|stage| is_true(object, stage));
        let mut lines: Vec<_> = reached.map(ToString::to_string).collect();
        let vault = text(&condition(object, "VaultReady")["message"]);
        lines.extend(
            vault
                .contains("sealed")
                .then(|| format!("waiting: {vault}")),
        );
        for stage in ["Accepted", "ClusterReady"].map(|stage| condition(object, stage)) {
            if ADOPTION_REFUSALS.contains(&text(&stage["reason"])) {
                lines.push(format!("refused: {}", text(&stage["message"])));
            }
        }
        let metadata = &object["metadata"];
        let name = format!(
            "{}/{}",
            text(&metadata["namespace"]),
            text(&metadata["name"])
        );
        lines.extend(change.deleted.then(|| "the claim is gone".to_owned()));
        return lines.into_iter().map(|line| (name.clone(), line)).collect();
    }
    let labels = &object["metadata"]["labels"];
    let Some(claim) = labels["crossplane.io/claim-name"].as_str() else {
        return Vec::new();
    };
    let is_stage = Builder::is_cluster(object)
        || ["VaultPublication", "FleetRegistration", "GitOpsSeed"].contains(&kind);
    let line = match (
        change.deleted,
        object["status"]["atProvider"]["state"].as_str(),
    ) {
        (false, Some(state)) if Builder::is_cluster(object) => {
            format!("    the cloud says {state}")
        }
        (false, _) if is_stage || is_cloud_resource(object) => format!("  + {kind}"),
        (true, _) if is_stage => format!("  - {kind}"),
        (true, _) if is_cloud_resource(object) => "  - network resources".to_owned(),
        _ => return Vec::new(),
    };
    let namespace = text(&labels["crossplane.io/claim-namespace"]);
    vec![(format!("{namespace}/{claim}"), line)]
}
