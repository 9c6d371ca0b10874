//! The writes that carry a plan out, in an order that is safe to stop at any point.

use serde_json::{Value, json};
use slipway_api::{Reason, quoted};
use slipway_clients::hub::{Fields, contains};
use slipway_clients::spoke::{self, Session};

use super::machine_set::SETS;
use super::plan::{Plan, Target};
use crate::kinds::cluster::Problem;
use crate::spoke::Marks;

const AUTOSCALERS: &str =
    "/apis/autoscaling.openshift.io/v1beta1/namespaces/openshift-machine-api/machineautoscalers";
const CLUSTER_AUTOSCALERS: &str = "/apis/autoscaling.openshift.io/v1/clusterautoscalers";

pub(in crate::kinds) enum Write {
    Create(&'static str, Value),
    /// The collection, the object as it was read, and a merge patch.
    Patch(&'static str, Value, Value),
    Delete(&'static str, String),
}

impl Write {
    pub(super) async fn send(self, session: &Session) -> Result<(), spoke::Error> {
        match self {
            Self::Create(collection, object) => session.create(collection, &object).await.map(drop),
            Self::Patch(collection, read, patch) => {
                let path = format!("{collection}/{}", read.name());
                session.patch(&path, &read, patch).await
            }
            Self::Delete(collection, name) => session.delete(&format!("{collection}/{name}")).await,
        }
    }
}

/// Machines are added before any is taken away. An autoscaler goes before its set is resized, or it
/// could undo that.
pub(super) async fn due(
    session: &Session,
    marks: &Marks,
    plan: &mut Plan<'_>,
) -> Result<Vec<Write>, Problem> {
    let autoscalers = session.list(AUTOSCALERS, "").await?;
    let is_stale = |autoscaler: &&Value| {
        let name = autoscaler.name();
        let is_fixed = |target: &Target<'_>| target.name == name && !target.autoscales();
        marks.are_on(autoscaler)
            && !autoscaler.is_terminating()
            && (plan.removes(name) || plan.targets.iter().any(is_fixed))
    };
    let stale = autoscalers.iter().filter(is_stale);
    let mut writes = Vec::from_iter(stale.map(|it| Write::Delete(AUTOSCALERS, it.name().into())));

    let mut targets = Vec::from_iter(&plan.targets);
    targets.sort_by_key(|it| {
        it.existing
            .is_some_and(|set| it.replicas() < set.replicas())
    });
    // The first workers have one count between them, so their sets are left alone together.
    let first = targets.iter().filter(|it| it.template.is_none());
    let mut conflicts = first.filter_map(|it| of_autoscaler(it, &autoscalers, marks).err());
    if let Some(problem) = conflicts.next() {
        plan.problems.push(problem);
        targets.retain(|it| it.template.is_some());
    }
    for target in targets {
        let autoscaler = match of_autoscaler(target, &autoscalers, marks) {
            Ok(autoscaler) => autoscaler,
            Err(problem) => {
                plan.problems.push(problem);
                continue;
            }
        };
        let set = of_set(target, marks);
        // An autoscaler needs its set, and a set that exists needs its new range first.
        match target.existing {
            None => writes.extend(set.into_iter().chain(autoscaler)),
            Some(_) => writes.extend(autoscaler.into_iter().chain(set)),
        }
    }
    if plan.targets.iter().any(Target::autoscales) {
        let path = format!("{CLUSTER_AUTOSCALERS}/default");
        if session.get(&path).await?.is_none() {
            writes.push(new_cluster_autoscaler(marks));
        }
    }
    let leaving = plan
        .surplus
        .iter()
        .filter(|set| !set.object.is_terminating());
    writes.extend(leaving.map(|set| Write::Delete(SETS, set.name().into())));
    Ok(writes)
}

fn of_set(target: &Target<'_>, marks: &Marks) -> Option<Write> {
    let (template, replicas) = (target.template.as_ref(), target.replicas());
    let Some(set) = target.existing else {
        return Some(Write::Create(SETS, template?.new_set(marks, replicas)));
    };
    let mut spec = json!({});
    if replicas != set.replicas() {
        spec["replicas"] = replicas.into();
    }
    if let Some(changes) = template.and_then(|it| it.changes_to(set.machine())) {
        spec["template"] = json!({"spec": changes});
    }
    (spec != json!({})).then(|| Write::Patch(SETS, set.object.clone(), json!({"spec": spec})))
}

fn of_autoscaler(
    target: &Target<'_>,
    autoscalers: &[Value],
    marks: &Marks,
) -> Result<Option<Write>, Problem> {
    let is_its = |it: &&Value| {
        it["spec"]["scaleTargetRef"]["name"] == target.name
            || (target.autoscales() && it.name() == target.name)
    };
    let its = || autoscalers.iter().filter(is_its);
    if let Some(other) = its().find(|it| !marks.are_on(it)) {
        let cause = format!(
            "the MachineAutoscaler {} is somebody else's, and would undo the size of the MachineSet {}",
            quoted(other.name()),
            quoted(&target.name)
        );
        return Err(Problem::failed(Reason::MachineSetNotOurs, cause)
            .remedy("delete it, and use a pool with autoscaling instead"));
    }
    if !target.autoscales() {
        return Ok(None);
    }
    let set = json!({"apiVersion": "machine.openshift.io/v1beta1", "kind": "MachineSet", "name": target.name});
    let [fewest, most] = target.range;
    let spec = json!({"minReplicas": fewest, "maxReplicas": most, "scaleTargetRef": set});
    Ok(match its().next() {
        Some(it) if it.is_terminating() || contains(&it["spec"], &spec) => None,
        Some(it) => Some(Write::Patch(AUTOSCALERS, it.clone(), json!({"spec": spec}))),
        None => Some(Write::Create(
            AUTOSCALERS,
            json!({
                "apiVersion": "autoscaling.openshift.io/v1beta1", "kind": "MachineAutoscaler",
                "metadata": marks.metadata(&target.name), "spec": spec,
            }),
        )),
    })
}

/// A cluster has one for all its sets, so one that exists is never changed or deleted.
fn new_cluster_autoscaler(marks: &Marks) -> Write {
    let object = json!({
        "apiVersion": "autoscaling.openshift.io/v1", "kind": "ClusterAutoscaler",
        "metadata": marks.metadata("default"),
        "spec": {"balanceSimilarNodeGroups": true, "scaleDown": {"enabled": true}},
    });
    Write::Create(CLUSTER_AUTOSCALERS, object)
}
