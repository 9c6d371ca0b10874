//! Failures that are the claim's owner's to put right, because of what the claim chose.

use super::domain;
use crate::api::Fault;
use crate::layout::Setback;

pub fn rephrase(fault: Fault, setback: &Setback<'_>) -> Fault {
    let Setback { spec, layout, .. } = setback;
    let is_set = |field: &str| !spec[field].is_null();
    let lacks_role = matches!(fault.code, "ObjectIdWrong" | "ProviderUnauthorized");
    let principals = "the cluster's service principal and ARO's resource provider";
    let (field, code, remedy) = match fault.code {
        _ if let Some(domain) = layout["customDomain"].as_str()
            && matches!(setback.reason, "ClusterDNSFailed" | "ClusterTLSFailed") =>
        {
            return custom_domain(domain, setback);
        }
        "VersionNotOffered" if is_set("version") => {
            let remedy = "set it to one that `az aro get-versions` lists; a cluster that is not built yet follows it";
            ("spec.version", fault.code, remedy.to_owned())
        }
        "DomainTaken" if is_set("domain") => {
            let remedy = "delete the claim, which has no cluster yet, and make it again with another domain";
            (domain::FIELD, fault.code, remedy.to_owned())
        }
        _ if lacks_role && fault.message.contains("disk encryption set") => {
            let remedy = format!("have its owner give Reader on it to {principals}; the build then goes on by itself");
            ("spec.encryption.diskEncryptionSetId", "RoleMissing", remedy)
        }
        _ if lacks_role && is_set("existingNetwork") => {
            let remedy = format!(
                "have the network's owner give Network Contributor to {principals}, on the virtual network and on \
                 each route table, NAT gateway and security group of its two subnets; Slipway then tries again"
            );
            ("spec.existingNetwork", "RoleMissing", remedy)
        }
        "NetworkUnfit" if is_set("existingNetwork") => {
            let remedy = "have the network's owner put that right; if the claim names the wrong network, subnets or \
                ranges, delete it, since it has no cluster yet, and make it again";
            ("spec.existingNetwork", fault.code, remedy.to_owned())
        }
        _ => return fault,
    };
    Fault::new(field, code, fault.message, remedy)
}

fn custom_domain(domain: &str, setback: &Setback<'_>) -> Fault {
    let certificate = format!(
        "give the API server a certificate for api.{domain} from a public CA, or from one that the platform team has \
         made the hub trust; the import is then tried again by itself"
    );
    if setback.reason == "ClusterTLSFailed" {
        let message = format!("the hub does not trust the certificate of api.{domain}, since ARO supplies none for it");
        let remedy = format!("log in with the credentials in Vault, and {certificate}");
        return Fault::new(domain::FIELD, "CustomDomainUntrusted", message, remedy);
    }
    let address = |record: &str| setback.layout["dnsRecords"][record]["address"].as_str();
    let api = address("api").unwrap_or("the API server's address");
    let ingress = address("ingress").unwrap_or("the ingress's address");
    let message = format!("the hub cannot resolve api.{domain}, since ARO makes no DNS records for a custom domain");
    let remedy = format!(
        "in DNS that the hub uses, point api.{domain} at {api} and *.apps.{domain} at {ingress}; then {certificate}"
    );
    Fault::new(domain::FIELD, "CustomDomainUnresolved", message, remedy)
}
