//! What the example Compositions promise: which claims they reach, and what waits for what.

use rig::{Cloud, ENGINE, Rig, desired, fields};
use serde_json::{Value, json};
use slipway_api::merge;
use slipway_api::rules::field_of;
use slipway_wire::proto::{Ready, Resource, RunFunctionRequest, State};
use slipway_wire::{decode, encode};
use testkit::kube::is_true;

fn read(example: &str, file: &str) -> Value {
    testkit::yaml::read(format!("examples/compositions/{example}/{file}.yaml"))
        .unwrap()
        .remove(0)
}

fn input(example: &str) -> Value {
    let composition = read(example, "composition");
    let steps = composition["spec"]["pipeline"].as_array().unwrap();
    steps.iter().find(|step| step["step"] == "slipway").unwrap()["input"].clone()
}

/// The example's claim, with the rig's Secret.
fn example(cloud: Cloud, example: &str) -> Rig {
    let mut spec = read(example, "claim")["spec"].take();
    merge(&mut spec, json!({"servicePrincipalSecret": null}));
    let mut rig = fields::rig(cloud, &spec);
    merge(&mut rig.hub.input, input(example));
    rig
}

/// Builds as far as it goes while the provider of `slow` does not answer.
fn without(rig: &mut Rig, slow: &str) {
    rig.until_exists(slow);
    for _ in 0..6 {
        rig.providers(|key| key != slow);
        rig.reconcile();
    }
}

fn wanted<'a>(rig: &'a Rig, key: &str) -> &'a Value {
    &rig.get(key)["spec"]["forProvider"]
}

fn id_of<'a>(rig: &'a Rig, key: &str) -> &'a Value {
    &rig.get(key)["status"]["atProvider"]["id"]
}

#[test]
fn an_example_changes_nothing_of_a_cluster_that_it_is_not_for() {
    for (cloud, example) in [
        (Cloud::Aro, "hub-and-spoke"),
        (Cloud::Aro, "pipeline"),
        (Cloud::Rosa, "transit-gateway"),
    ] {
        let mut rig = Rig::settled(cloud);
        let expected = desired(&rig.reconcile().answer.response);
        rig.hub.input = input(example);
        assert_eq!(
            desired(&rig.settle().answer.response),
            expected,
            "{example}"
        );
    }
}

#[test]
fn the_transit_gateway_is_attached_before_the_install_and_the_hub_let_in_before_the_import() {
    let mut rig = example(Cloud::Rosa, "transit-gateway");
    without(&mut rig, "gateway-attachment");
    assert!(!rig.has("workspace") && !rig.has("route-from-hub"));
    assert!(
        rig.condition("NetworkReady")
            .2
            .contains("Waiting for gateway-attachment")
    );

    without(&mut rig, "hub-access");
    assert!(rig.has("publication") && !rig.has("registration"));
    let rig = rig.built();
    let zones = ["use2-az1", "use2-az2", "use2-az3"];
    let subnets = zones.map(|zone| id_of(&rig, &format!("private-subnet.{zone}")));
    assert_eq!(
        wanted(&rig, "gateway-attachment")["subnetIds"],
        json!(subnets)
    );
    for zone in zones {
        let table = id_of(&rig, &format!("private-route-table.{zone}"));
        assert_eq!(
            &wanted(&rig, &format!("route-to-hub.{zone}"))["routeTableId"],
            table
        );
    }
    assert_eq!(
        wanted(&rig, "route-from-hub")["destinationCidrBlock"],
        "10.33.0.0/20"
    );
    assert!(rig.has("workspace-uses-gateway-attachment") && rig.has("hub-access-uses-workspace"));
}

#[test]
fn a_spoke_is_routed_before_the_install_and_resolvable_before_the_import() {
    let mut rig = example(Cloud::Aro, "hub-and-spoke");
    without(&mut rig, "firewall-route");
    assert!(
        !rig.has("workspace")
            && ["peering-to-hub", "peering-from-hub"]
                .iter()
                .all(|key| is_true(rig.get(key), "Ready"))
    );

    without(&mut rig, "dns-link");
    assert!(rig.has("publication") && !rig.has("registration"));
    let rig = rig.built();
    assert_eq!(
        &wanted(&rig, "peering-from-hub")["remoteVirtualNetworkId"],
        id_of(&rig, "network")
    );
    assert_eq!(
        wanted(&rig, "egress-table")["bgpRoutePropagationEnabled"],
        false
    );
    let zone = format!(
        "{}.westeurope.aroapp.io",
        rig.varmap()["domain"].as_str().unwrap()
    );
    for (key, address) in [("dns-api", "10.0.0.4"), ("dns-ingress", "10.0.1.254")] {
        assert_eq!(
            [
                &wanted(&rig, key)["zoneName"],
                &wanted(&rig, key)["records"]
            ],
            [&json!(zone), &json!([address])]
        );
    }
    assert!(rig.has("workspace-uses-peering-from-hub") && rig.has("workspace-uses-firewall-route"));
}

#[test]
fn the_default_range_which_every_claim_shares_never_becomes_a_route_in_the_hub() {
    for (cloud, name, field) in [
        (Cloud::Aro, "hub-and-spoke", "subnet"),
        (Cloud::Rosa, "transit-gateway", "machineCidr"),
    ] {
        for range in [Value::Null, "10.100.0.0/20".into()] {
            let mut rig = example(cloud, name);
            rig.edit_spec(json!({field: range}));
            assert_eq!(rig.refusal_codes(), ["OutsideLimits"]);
        }
    }
}

#[test]
fn a_spoke_cannot_take_another_name_in_the_hubs_dns() {
    for (domain, has_zone) in [
        ("prod.team-a.aro.example.com", true),
        ("prod.team-b.aro.example.com", false),
    ] {
        let mut rig = example(Cloud::Aro, "hub-and-spoke");
        rig.edit_spec(json!({"domain": domain}));
        assert_eq!(rig.built().has("dns-zone"), has_zone, "{domain}");
    }
}

/// A stand-in for function-go-templating, for a template that only places strings of the composite.
fn go_templating(step: &Value, composite: &Value) -> State {
    let mut parts = step["input"]["inline"]["template"]
        .as_str()
        .unwrap()
        .split("{{ .observed.composite.resource.");
    let mut text = parts.next().unwrap().to_owned();
    for (path, rest) in parts.map(|part| part.split_once(" }}").unwrap()) {
        text.extend([
            field_of(composite, path).and_then(Value::as_str).unwrap(),
            rest,
        ]);
    }
    let [object, status]: [Value; 2] = testkit::yaml::parse_all(&text).unwrap().try_into().unwrap();
    let key = &object["metadata"]["annotations"]["gotemplating.fn.crossplane.io/composition-resource-name"];
    let resources = [(
        key.as_str().unwrap().to_owned(),
        Resource::new(encode(&object)),
    )];
    State {
        composite: Some(Resource::new(encode(&status))),
        resources: resources.into(),
    }
}

#[test]
fn in_the_pipeline_the_first_steps_work_passes_through_and_only_that_is_left_for_the_last_to_judge()
{
    let steps = read("pipeline", "composition")["spec"]["pipeline"].take();
    let mut rig = example(Cloud::Aro, "pipeline");
    rig.reconcile();
    // Crossplane takes an unspecified composite for ready once all its resources are.
    for (rig, readiness) in [
        (rig.clone(), Ready::False),
        (rig.built(), Ready::Unspecified),
    ] {
        let first = go_templating(&steps[0], &rig.hub.composite);
        let request = RunFunctionRequest {
            desired: Some(first),
            ..rig.hub.request()
        };
        let state = rig
            .hub
            .call(&ENGINE, request)
            .unwrap()
            .answer
            .response
            .desired
            .unwrap();

        let group = decode(state.resources["services-group"].bytes()).unwrap();
        assert_eq!(
            group["spec"]["forProvider"],
            json!({"location": "westeurope"})
        );
        let composite = state.composite.unwrap();
        assert_eq!(
            decode(composite.bytes()).unwrap()["status"]["custom"],
            json!({"servicesGroup": "team-a.prod.services"})
        );
        assert_eq!(composite.ready(), readiness);
        let unjudged = state
            .resources
            .iter()
            .filter(|(_, resource)| resource.ready() == Ready::Unspecified);
        assert_eq!(
            unjudged.map(|(key, _)| key.as_str()).collect::<Vec<_>>(),
            ["services-group"]
        );
    }
}

#[test]
fn the_records_name_hosts_and_wait_for_the_cluster() {
    let mut rig = example(Cloud::Rosa, "dns-record");
    without(&mut rig, "workspace");
    assert!(!rig.has("api-record") && !rig.has("apps-record"));
    let rig = rig.built();
    for (key, name, target) in [
        ("api-record", "api", "api.example"),
        ("apps-record", "*.apps", "console.example"),
    ] {
        let record = wanted(&rig, key);
        assert_eq!(
            [&record["name"], &record["records"]],
            [
                &json!(format!("{name}.prod.team-a.rosa.example.com")),
                &json!([target])
            ]
        );
    }
}

#[test]
fn the_role_trusts_one_service_account_of_its_own_cluster_and_follows_the_list_of_policies() {
    let mut rig = example(Cloud::Rosa, "service-account-role").built();
    let policy: Value = serde_json::from_str(
        wanted(&rig, "workload-role")["assumeRolePolicy"]
            .as_str()
            .unwrap(),
    )
    .unwrap();
    let statement = json!({
        "Effect": "Allow",
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Principal": {"Federated": "arn:aws:iam::111122223333:oidc-provider/oidc.example/c-1"},
        "Condition": {"StringEquals": {"oidc.example/c-1:sub": "system:serviceaccount:openshift-logging:collector"}},
    });
    assert_eq!(
        policy,
        json!({"Version": "2012-10-17", "Statement": [statement]})
    );

    let attached = |rig: &Rig| {
        let keys = rig
            .keys()
            .into_iter()
            .filter(|key| key.starts_with("workload-policy.") && !key.contains("-uses-"));
        Vec::from_iter(keys.map(|key| wanted(rig, &key)["policyArn"].clone()))
    };
    assert_eq!(
        attached(&rig),
        ["arn:aws:iam::aws:policy/CloudWatchAgentServerPolicy"]
    );
    rig.edit_profile(
        json!({"custom": {"workload": {"policies": ["arn:aws:iam::111122223333:policy/logs"]}}}),
    );
    let mut rig = rig.built();
    assert_eq!(attached(&rig), ["arn:aws:iam::111122223333:policy/logs"]);

    rig.hub.input["settings"]["custom"]["workload"]["serviceAccount"].take();
    assert_eq!(
        rig.refusal_codes(),
        ["TemplateError"],
        "a role without its condition would trust every pod"
    );
}

#[test]
fn an_output_that_an_older_module_lacks_is_named_on_the_claim() {
    let mut rig = Rig::settled(Cloud::Rosa).with_module_of_revision(2);
    rig.get_mut("workspace")["status"]["atProvider"]["outputs"]["clusterDomain"].take();
    rig.hub.input = input("dns-record");
    rig.settle();
    assert!(
        !rig.has("api-record")
            && rig
                .condition("Accepted")
                .2
                .contains("waits for the output \"clusterDomain\"")
    );
    rig.edit_settings(json!({"moduleRevision": 3}));
    let rig = rig.built();
    assert!(rig.has("api-record") && !rig.condition("Accepted").2.contains("clusterDomain"));
}
