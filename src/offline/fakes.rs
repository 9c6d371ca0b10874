//! Made-up values in the shape of real ones, so that a template which cuts or joins them shows what it would give.

use serde_json::Value;
use slipway_api::short_digest;

const AWS_ACCOUNT: &str = "000000000000";
const AZURE_GROUP: &str = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/fake";
const OIDC_ISSUER: &str = "oidc.fake.example.com/0fa4e";
/// No real version, since a plan must not judge an upgrade by one that it made up.
const VERSION: &str = "4.x.y-fake";
/// By kind, the start of an id in EC2.
const EC2_IDS: [(&str, &str); 12] = [
    ("EIP", "eipalloc"),
    ("InternetGateway", "igw"),
    ("NATGateway", "nat"),
    ("RouteTable", "rtb"),
    ("RouteTableAssociation", "rtbassoc"),
    ("SecurityGroup", "sg"),
    ("SecurityGroupEgressRule", "sgr"),
    ("SecurityGroupIngressRule", "sgr"),
    ("Subnet", "subnet"),
    ("TransitGatewayVPCAttachment", "tgw-attach"),
    ("VPC", "vpc"),
    ("VPCEndpoint", "vpce"),
];

/// A composed object that a pretended provider answers for.
pub struct Owner<'a> {
    pub key: &'a str,
    pub api_version: &'a str,
    pub kind: &'a str,
    /// Empty outside AWS.
    pub region: &'a str,
}

impl Owner<'_> {
    /// The value at a path of its status.
    pub fn fake(&self, path: &[String]) -> Value {
        let (key, field) = (self.key, path.last().map_or("value", String::as_str));
        let domain = match self.region {
            "" => "fake.region.aroapp.example.com",
            _ => "fake.0fa4.p1.openshiftapps.example.com",
        };
        let ends_with = |endings: &[&str]| endings.iter().any(|ending| field.to_lowercase().ends_with(ending));
        let text = match field {
            "usable" => return true.into(),
            "version" if self.kind == "VaultPublication" => return 1.into(),
            "id" if let Some(id) = self.id() => id,
            "availabilityZone" => format!("{}{}", self.region, zone_letter(key)),
            "version" | "workerVersion" => VERSION.to_owned(),
            "clusterDomain" => domain.to_owned(),
            "apiURL" if self.region.is_empty() => format!("https://api.{domain}:6443/"),
            "apiURL" => format!("https://api.{domain}:443"),
            "consoleURL" => format!("https://console-openshift-console.apps.{domain}"),
            "clusterID" if self.region.is_empty() => {
                format!("{AZURE_GROUP}/providers/Microsoft.RedHatOpenShift/openShiftClusters/fake")
            }
            "clusterID" => format!("0fa4e{:0<27}", short_digest(key)),
            "oidcIssuer" => OIDC_ISSUER.to_owned(),
            "oidcProviderARN" => format!("arn:aws:iam::{AWS_ACCOUNT}:oidc-provider/{OIDC_ISSUER}"),
            _ if ends_with(&["arn"]) => format!(
                "arn:aws:{}:{}:{AWS_ACCOUNT}:{}/fake-{key}",
                self.service(),
                self.region,
                self.kind.to_lowercase()
            ),
            _ if ends_with(&["url", "uri"]) => format!("https://fake-{}.example.com/", key.replace('.', "-")),
            // These are the addresses that are set aside for documentation.
            _ if ends_with(&["ip", "ipaddress"]) => format!("192.0.2.{}", field.len()),
            _ if ends_with(&["fqdn", "dnsname", "hostname"]) => format!("fake-{}.example.com", key.replace('.', "-")),
            _ => format!("fake-{field}-of-{key}"),
        };
        text.into()
    }

    fn service(&self) -> &str {
        self.api_version.split('.').next().unwrap_or_default()
    }

    fn id(&self) -> Option<String> {
        let key = self.key;
        if !self.api_version.contains("azure.") {
            let (_, start) = EC2_IDS.iter().find(|(kind, _)| *kind == self.kind && self.service() == "ec2")?;
            return Some(format!("{start}-0fa4e{}", &short_digest(key)[..12]));
        }
        let networks = format!("{AZURE_GROUP}/providers/Microsoft.Network/virtualNetworks/fake-network");
        Some(match self.kind {
            "ResourceGroup" => AZURE_GROUP.to_owned(),
            "VirtualNetwork" => networks.replace("fake-network", &format!("fake-{key}")),
            "Subnet" => format!("{networks}/subnets/fake-{key}"),
            kind => format!("{AZURE_GROUP}/providers/Microsoft.{}/{kind}s/fake-{key}", self.service()),
        })
    }
}

/// A zone's key ends in its number.
fn zone_letter(key: &str) -> char {
    let number = key.chars().next_back().and_then(|last| last.to_digit(10)).unwrap_or(1);
    "abcdefghi".chars().nth(number.saturating_sub(1) as usize).unwrap_or('a')
}
