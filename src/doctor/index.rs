//! What the indexes in Vault say: which hub manages the clusters, and which clusters there are.

use std::collections::{BTreeMap, BTreeSet};

use slipway_api::claim::API_VERSION;
use slipway_api::record_copy::{TAKEOVER_CONFIG_MAP, VaultPlace, claim_of, takeover_remedy};
use slipway_clients::hub::{Error, Fields};
use slipway_clients::vault::{Index, KvVersion, Listing};
use slipway_clouds::KINDS;

use super::addresses::{self, ranges_of};
use super::finding::{Code, Report};
use super::inventory::Inventory;

/// By owner mark.
pub type Listings = BTreeMap<String, Listing>;

/// What the logins have found.
#[derive(Default)]
pub struct Readings {
    /// Each with its place and its installation.
    pub indexes: Vec<(VaultPlace, String, Index)>,
    /// By ProviderConfig and mount.
    pub engines: BTreeMap<(String, String), KvVersion>,
}

pub async fn check(
    inventory: &Inventory<'_>,
    readings: &Readings,
    report: &mut Report,
) -> Result<(), Error> {
    let mut all = Vec::from_iter(
        readings
            .indexes
            .iter()
            .flat_map(|(.., index)| index.clusters.clone()),
    );
    // If two indexes disagree, the later listing counts.
    all.sort_by_key(|(_, listing)| listing.changed_at);
    let listings = Listings::from_iter(all);
    if !readings.indexes.is_empty() {
        other_hubs(inventory, readings, report).await?;
        unclaimed(inventory, readings, &listings, report).await?;
    }
    addresses::pools(inventory, &listings, report);
    Ok(())
}

async fn other_hubs(
    inventory: &Inventory<'_>,
    readings: &Readings,
    report: &mut Report,
) -> Result<(), Error> {
    let (hub, namespace) = (inventory.hub, inventory.provider_namespace());
    let system = hub
        .metadata(("v1", "Namespace"), None, "kube-system")
        .await?
        .unwrap_or_default();
    let this_hub = system["metadata"]["uid"].text();
    for (place, installation, index) in &readings.indexes {
        if index.hub == this_hub {
            continue;
        }
        let earlier = hub.metadata(("v1", "ConfigMap"), Some(namespace), TAKEOVER_CONFIG_MAP);
        let takeover = takeover_remedy(namespace, this_hub, earlier.await?.is_some());
        let message = format!(
            "the index {} says that the hub {} manages the clusters of {installation}, so this hub builds and \
             changes none",
            place.index_entry(installation),
            index.hub
        );
        let fix = format!(
            "{takeover}. If it is a second hub, give it an installation and a vault.prefix of its own"
        );
        report.add(Code::OtherHub, message, fix);
    }
    Ok(())
}

async fn unclaimed(
    inventory: &Inventory<'_>,
    readings: &Readings,
    listings: &Listings,
    report: &mut Report,
) -> Result<(), Error> {
    let mut claims = BTreeSet::new();
    for api in KINDS.map(|kind| kind.api()) {
        for claim in inventory
            .hub
            .list((API_VERSION, api.kind), None, "")
            .await?
        {
            let namespace = claim.namespace().unwrap_or_default();
            claims.insert(format!("{namespace}/{}/{}", api.slug, claim.name()));
        }
    }
    let records = BTreeMap::from_iter(inventory.records.iter().map(|it| (it.claim(), it)));
    for (owner, listing) in listings {
        let claim = claim_of(owner);
        if claims.contains(claim) {
            continue;
        }
        let cluster = match ranges_of(&listing.network) {
            ranges if ranges.is_empty() => claim.to_owned(),
            ranges => format!("{claim} ({ranges})"),
        };
        let delete = deletion_of_copy(readings, &listing.place, owner);
        match records.get(claim) {
            // The teardown that is under way removes the listing.
            Some(record) if !record.is_released => {}
            Some(_) => report.add(
                Code::ClusterReleased,
                format!("{cluster} is released: it has no claim, and keeps its range and its entries in Vault"),
                format!(
                    "create the claim to take it up again. If the cluster and its network are gone, delete its \
                     objects and its record on the hub, and then free its range with {delete}"
                ),
            ),
            None if listing.is_left => report.add(
                Code::NetworkLeftBehind,
                format!("the claim {cluster} was deleted and left its network behind, so that range stays taken"),
                format!("once the network is gone, free its range with {delete}"),
            ),
            None => report.add(
                Code::ClusterUnclaimed,
                format!("Vault knows the cluster {cluster}, and no claim on this hub does"),
                format!(
                    "create the claim to take it up. If the cluster and its network are gone, free its range with \
                     {delete}"
                ),
            ),
        }
    }
    Ok(())
}

fn deletion_of_copy(readings: &Readings, place: &VaultPlace, owner: &str) -> String {
    let (entry, config) = (place.copy_entry(owner), &place.provider_config);
    let (verb, doubt) = match readings.engines.get(&(config.clone(), place.mount.clone())) {
        Some(KvVersion::V1) => ("delete", ""),
        Some(KvVersion::V2) => ("metadata delete", ""),
        None => ("metadata delete", " (on KV version 1, `vault kv delete`)"),
    };
    format!(
        "`vault kv {verb} -mount={} {}`{doubt} in the Vault of the ProviderConfig {config}",
        entry.mount, entry.path
    )
}
