use rig::Rig;
use rig::rosa::{PRIVATE, PUBLIC, claim};
use serde_json::json;

use super::{further_variables, refused};

/// The entries whose objects are in AWS, each with how many it has.
fn in_aws(rig: &Rig) -> String {
    let mut counts = std::collections::BTreeMap::<String, usize>::new();
    for key in rig.keys().iter().filter(|key| {
        rig.get(key)["apiVersion"]
            .as_str()
            .unwrap()
            .starts_with("ec2.")
    }) {
        *counts
            .entry(slipway_blueprint::entry_of(key).to_owned())
            .or_default() += 1;
    }
    counts
        .iter()
        .map(|(entry, count)| format!("{entry}:{count}"))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn one_nat_gateway_serves_every_zone() {
    let rig = claim(json!({"egress": "SingleNat", "zones": ["use2-az2", "use2-az1"]})).built();
    assert!(
        in_aws(&rig).contains("nat-address:1 nat-gateway:1 "),
        "{}",
        in_aws(&rig)
    );
    let gateway = &rig.get("nat-gateway.use2-az2")["status"]["atProvider"]["id"];
    for zone in ["use2-az1", "use2-az2"] {
        assert_eq!(
            &rig.get(&format!("private-route.{zone}"))["spec"]["forProvider"]["natGatewayId"],
            gateway
        );
    }
    assert_eq!(further_variables(&rig), json!({}));
}

#[test]
fn without_egress_there_are_endpoints_and_no_way_to_the_internet() {
    let mut rig = claim(json!({"egress": "Zero"}));
    rig.until_exists("endpoint-association.ecr-dkr-use2-az3");
    assert!(
        !rig.has("workspace"),
        "the install must wait for the endpoints"
    );
    let rig = rig.built();
    assert_eq!(
        in_aws(&rig),
        "endpoint:3 endpoint-association:9 endpoint-group:1 endpoint-guard:3 endpoint-rule:1 private-association:3 \
         private-route-table:3 private-subnet:3 s3-association:3 s3-endpoint:1 vpc:1"
    );
    let id = |key: &str| &rig.get(key)["status"]["atProvider"]["id"];
    let joined = &rig.get("endpoint-association.ecr-api-use2-az2")["spec"]["forProvider"];
    assert_eq!(
        (&joined["vpcEndpointId"], &joined["subnetId"]),
        (id("endpoint.ecr-api"), id("private-subnet.use2-az2"))
    );
    assert_eq!(
        rig.get("endpoint.ecr-api")["spec"]["forProvider"]["serviceName"],
        "com.amazonaws.us-east-2.ecr.api"
    );
    assert_eq!(
        further_variables(&rig),
        json!({"private": true, "private_ingress": true, "zero_egress": true})
    );
    assert_eq!(rig.varmap()["public_subnet_ids"], json!([]));
}

#[test]
fn nothing_is_composed_in_an_existing_network() {
    let network = json!({"privateSubnetIds": PRIVATE, "publicSubnetIds": PUBLIC[..1]});
    let rig = claim(json!({"existingNetwork": network, "machineCidr": "10.8.0.0/20"})).built();
    assert_eq!(
        (in_aws(&rig).as_str(), rig.condition("NetworkReady").1),
        ("", "Skipped")
    );
    let sent = [
        "private_subnet_ids",
        "public_subnet_ids",
        "availability_zones",
        "replicas",
    ]
    .map(|name| &rig.varmap()[name]);
    assert_eq!(json!(sent), json!([PRIVATE, PUBLIC[..1], [], 3]));
    for network in [json!(null), json!({"privateSubnetIds": PRIVATE[..2]})] {
        assert_eq!(
            refused(&rig, json!({"existingNetwork": network})),
            ["spec.existingNetwork FixedField"]
        );
    }

    let sealed = json!({"existingNetwork": {"privateSubnetIds": PRIVATE[..1]}, "machineCidr": "10.8.0.0/20", "egress": "Zero"});
    let rig = claim(sealed).built();
    assert_eq!(
        (in_aws(&rig).as_str(), &rig.varmap()["zero_egress"]),
        ("", &json!(true))
    );
}

#[test]
fn visibility_and_the_control_plane_reach_the_module_and_can_be_corrected_until_it_runs() {
    for (spec, variables) in [
        (
            json!({"apiServerVisibility": "Private"}),
            json!({"private": true, "private_ingress": true}),
        ),
        (
            json!({"ingressVisibility": "Private"}),
            json!({"private_ingress": true}),
        ),
        (
            json!({"controlPlaneType": "Classic", "version": "4.19.20"}),
            json!({"classic": true, "wanted_version": "4.19.20"}),
        ),
    ] {
        let mut rig = claim(json!({}));
        rig.until_exists("nat-gateway.use2-az1");
        assert_eq!(
            refused(&rig, json!({"egress": "SingleNat"})),
            ["spec.egress FixedField"]
        );
        rig.edit_spec(spec);
        assert_eq!(further_variables(&rig.built()), variables);
    }
}
