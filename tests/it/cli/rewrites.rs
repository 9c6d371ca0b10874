//! Whatever is edited in a repository, `plan --against` agrees with a plan of what kubectl and helm
//! print.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};
use slipway_api::merge;
use slipway_manifest::to_yaml;

use super::repositories::{CHART, TEMPLATE};
use super::{Folder, SETTINGS};

const SEED: u64 = 20261231;
const STEPS: usize = 40;
const NAMES: [&str; 3] = ["web", "db", "ml"];

/// A file stays when it is taken off a list, as it often does in a real repository.
#[derive(Default)]
struct Repository {
    base: BTreeMap<&'static str, Value>,
    listed: BTreeSet<&'static str>,
    overlays: BTreeMap<&'static str, Overlay>,
    chart: BTreeMap<&'static str, Value>,
}

#[derive(Default)]
struct Overlay {
    namespace: String,
    prefix: &'static str,
    /// Merge patches in files, and JSON patches in the kustomization.
    merged: BTreeMap<&'static str, Value>,
    inline: BTreeMap<&'static str, &'static str>,
}

fn some_edit(rng: &mut Rng) -> Value {
    let edits = [
        json!({"region": "us-east-2"}),
        json!({"region": "eu-west-1"}),
        json!({"tags": {"edit": rng.u8(..).to_string()}}),
        json!({"machinePools": {"gpu": {"count": 3 * rng.u8(1..3)}}}),
        json!({"machinePools": null}),
        json!({"version": format!("4.19.{}", rng.u8(20..23))}),
    ];
    rng.choice(edits).unwrap()
}

fn claim(name: &str, spec: &Value) -> String {
    to_yaml(
        &json!({"apiVersion": "crossplane.redhat-cop.com/v1alpha1", "kind": "Rosa", "metadata": {"name": name}, "spec": spec}),
    )
}

impl Repository {
    fn edit(&mut self, rng: &mut Rng) {
        let (name, place) = (
            rng.choice(NAMES).unwrap(),
            rng.choice(["prod", "dev"]).unwrap(),
        );
        let smallest = || json!({"region": "eu-west-1", "zones": null});
        let overlay = self.overlays.entry(place).or_insert_with(|| Overlay {
            namespace: place.into(),
            ..Overlay::default()
        });
        match rng.u8(..12) {
            0 | 1 => {
                merge(
                    self.base.entry(name).or_insert_with(smallest),
                    some_edit(rng),
                );
                self.listed.insert(name);
            }
            2 => drop(self.listed.remove(name)),
            3 => overlay.namespace = format!("{place}-{}", rng.u8(..2)),
            4 => overlay.prefix = rng.choice(["", "a-"]).unwrap(),
            5 => drop(overlay.merged.insert(name, some_edit(rng))),
            6 => drop(overlay.merged.remove(name)),
            7 => drop(
                overlay
                    .inline
                    .insert(name, rng.choice(["eu-west-1", "us-east-2"]).unwrap()),
            ),
            // One overlay stays, or the base would be all that there is to apply.
            8 => drop(self.overlays.remove("dev")),
            9 | 10 => merge(
                self.chart.entry(name).or_insert_with(smallest),
                some_edit(rng),
            ),
            _ => drop(self.chart.remove(name)),
        }
    }

    fn write(&self, folder: &Folder) {
        folder.write("overlays/.keep", "");
        folder.remove("overlays");
        self.base
            .iter()
            .for_each(|(name, spec)| folder.write(&format!("base/{name}.yaml"), claim(name, spec)));
        let listed = Vec::from_iter(self.listed.iter().map(|name| format!("{name}.yaml")));
        folder.write(
            "base/kustomization.yaml",
            to_yaml(&json!({"resources": listed, "configMapGenerator": [{"name": "any"}]})),
        );
        for (place, overlay) in &self.overlays {
            let mut patches = Vec::new();
            for (name, spec) in &overlay.merged {
                folder.write(
                    &format!("overlays/{place}/patch-{name}.yaml"),
                    claim(name, spec),
                );
                patches.extend(
                    self.listed
                        .contains(name)
                        .then(|| json!({"path": format!("patch-{name}.yaml")})),
                );
            }
            for (name, region) in &overlay.inline {
                let patch =
                    json!([{"op": "replace", "path": "/spec/region", "value": region}]).to_string();
                patches.push(json!({"target": {"kind": "Rosa", "name": name}, "patch": patch}));
            }
            let own = json!({"resources": ["../../base"], "namespace": overlay.namespace, "namePrefix": overlay.prefix, "patches": patches});
            folder.write(
                &format!("overlays/{place}/kustomization.yaml"),
                to_yaml(&own),
            );
        }
        let mut clusters = json!(self.chart);
        clusters["keep"] = json!({"region": "eu-west-1"});
        folder.write(
            "chart/values.yaml",
            to_yaml(&json!({"namespace": "lab", "clusters": clusters})),
        );
    }

    fn rendered(&self, folder: &Folder) -> String {
        let overlays = self
            .overlays
            .keys()
            .map(|place| folder.tool("kubectl", &format!("kustomize overlays/{place}")));
        Vec::from_iter(overlays.chain([folder.tool("helm", "template chart"), SETTINGS.to_owned()]))
            .join("\n---\n")
    }
}

#[test]
#[ignore = "needs git, kubectl and helm"]
fn promise_10_a_plan_of_a_repository_is_that_of_its_rendered_outputs() {
    let folder = Folder::with(&[
        ("chart/Chart.yaml", CHART),
        ("chart/templates/rosa.yaml", TEMPLATE),
        ("settings.yaml", SETTINGS),
    ]);
    let (outputs, mut rng, mut repository) = (
        Folder::with(&[]),
        Rng::with_seed(SEED),
        Repository::default(),
    );
    repository.overlays.insert(
        "prod",
        Overlay {
            namespace: "prod".into(),
            ..Overlay::default()
        },
    );
    (0..12).for_each(|_| repository.edit(&mut rng));
    repository.write(&folder);
    let (mut old, mut seen) = (repository.rendered(&folder), BTreeSet::new());
    for step in 0..STEPS {
        folder.commit();
        (0..rng.u8(1..4)).for_each(|_| repository.edit(&mut rng));
        repository.write(&folder);
        let new = repository.rendered(&folder);
        outputs.write("old.yaml", std::mem::replace(&mut old, new.clone()));
        outputs.write("new.yaml", new);
        let expected = outputs.run("plan old.yaml new.yaml -o json");
        let got = folder.run_with(&["git", "kubectl", "helm"], "plan --against HEAD -o json");
        assert_eq!(
            (got.code, got.array()),
            (expected.code, expected.array()),
            "seed {SEED}, step {step}: {}",
            got.stderr
        );
        seen.extend(
            got.array()
                .iter()
                .map(|claim| claim["consequence"].as_str().unwrap().to_owned()),
        );
    }
    for consequence in ["inPlace", "creates", "refused", "destroys"] {
        assert!(
            seen.contains(consequence),
            "no edit was {consequence}: {seen:?}"
        );
    }
}
