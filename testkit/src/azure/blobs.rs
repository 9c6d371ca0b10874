//! Blob storage: block blobs with metadata, and leases that never run out.

use std::collections::BTreeMap;

use anyhow::Context;

use super::{Azure, State};
use crate::stand_in::{Reply, Request, uuid};

const METADATA: &str = "x-ms-meta-";

#[derive(Clone, Debug, Default)]
pub struct Blob {
    pub contents: Vec<u8>,
    pub metadata: BTreeMap<String, String>,
    /// The id of the lease, while there is one.
    pub lease: Option<String>,
}

impl State {
    pub(super) fn answer_blob(&mut self, request: &Request) -> Reply {
        if request.login().is_none() {
            return error(
                401,
                "InvalidAuthenticationInfo",
                "Server failed to authenticate the request.",
            );
        }
        let path = unescape(request.path.trim_start_matches('/'));
        let Some((container, name)) = path.split_once('/') else {
            return self.list_blobs(&path, request.parameter("prefix"));
        };
        let (key, call) = (
            (container.to_owned(), name.to_owned()),
            (request.method.as_str(), request.parameter("comp")),
        );
        if call == ("PUT", "") && request.header("x-ms-lease-id").is_none() {
            self.blobs.entry(key.clone()).or_default();
        }
        let Some(blob) = self.blobs.get_mut(&key) else {
            return error(404, "BlobNotFound", "The specified blob does not exist.");
        };
        if call == ("PUT", "lease") {
            return blob.answer_lease(request);
        }
        if let Some(refusal) = blob.check_lease(request) {
            return refusal;
        }
        match call {
            ("GET" | "HEAD", "") => blob.read(),
            ("PUT", "") => {
                (blob.contents, blob.metadata) = (request.body.to_vec(), metadata(request));
                Reply::empty(201)
            }
            ("PUT", "metadata") => {
                blob.metadata = metadata(request);
                Reply::empty(200)
            }
            ("DELETE", "") => {
                self.blobs.remove(&key);
                Reply::empty(202)
            }
            _ => error(
                400,
                "UnsupportedQueryParameter",
                "The stand-in does not serve this call.",
            ),
        }
    }

    fn list_blobs(&self, container: &str, prefix: &str) -> Reply {
        let mut xml = String::from("<EnumerationResults><Blobs>");
        for (_, name) in self
            .blobs
            .keys()
            .filter(|(its, name)| its == container && name.starts_with(prefix))
        {
            let name = name.replace('&', "&amp;").replace('<', "&lt;");
            xml += &format!("<Blob><Name>{name}</Name><Properties/></Blob>");
        }
        Reply::content(
            200,
            "application/xml",
            xml + "</Blobs><NextMarker/></EnumerationResults>",
        )
    }
}

impl Blob {
    fn read(&self) -> Reply {
        let (status, state) = if self.lease.is_some() {
            ("locked", "leased")
        } else {
            ("unlocked", "available")
        };
        let mut reply = Reply::content(200, "application/octet-stream", self.contents.clone());
        for (key, value) in &self.metadata {
            reply = reply.header(&format!("{METADATA}{key}"), value);
        }
        reply
            .header("x-ms-lease-status", status)
            .header("x-ms-lease-state", state)
    }

    /// Anyone may read a leased blob, but a lease id that is sent must be the right one.
    fn check_lease(&self, request: &Request) -> Option<Reply> {
        let is_read = matches!(request.method.as_str(), "GET" | "HEAD");
        let (code, message) = match (self.lease.as_deref(), request.header("x-ms-lease-id")) {
            (Some(_), None) if !is_read => (
                "LeaseIdMissing",
                "There is currently a lease on the blob and no lease ID was specified in the request.",
            ),
            (Some(held), Some(sent)) if held != sent => (
                "LeaseIdMismatchWithBlobOperation",
                "The lease ID specified did not match the lease ID for the blob.",
            ),
            (None, Some(_)) => (
                "LeaseNotPresentWithBlobOperation",
                "There is currently no lease on the blob.",
            ),
            _ => return None,
        };
        Some(error(412, code, message))
    }

    fn answer_lease(&mut self, request: &Request) -> Reply {
        let (sent, proposed) = (
            request.header("x-ms-lease-id"),
            request.header("x-ms-proposed-lease-id"),
        );
        match (
            request.header("x-ms-lease-action").unwrap_or_default(),
            self.lease.as_deref(),
        ) {
            ("acquire", Some(held)) if Some(held) != proposed => error(
                409,
                "LeaseAlreadyPresent",
                "There is already a lease present.",
            ),
            ("acquire", _) => Reply::empty(201).header(
                "x-ms-lease-id",
                self.lease.insert(proposed.map_or_else(uuid, Into::into)),
            ),
            (_, None) => error(
                409,
                "LeaseNotPresentWithLeaseOperation",
                "There is currently no lease on the blob.",
            ),
            ("break", _) => {
                self.lease = None;
                Reply::empty(202).header("x-ms-lease-time", "0")
            }
            ("release", held) if held == sent => {
                self.lease = None;
                Reply::empty(200)
            }
            _ => error(
                409,
                "LeaseIdMismatchWithLeaseOperation",
                "The lease ID specified did not match the lease ID for the blob.",
            ),
        }
    }
}

fn metadata(request: &Request) -> BTreeMap<String, String> {
    let entry = |name: &str| {
        Some((
            name.strip_prefix(METADATA)?.to_owned(),
            request.header(name)?.to_owned(),
        ))
    };
    request
        .headers
        .keys()
        .filter_map(|name| entry(name.as_str()))
        .collect()
}

/// Decodes a path with the decoder for forms, after hiding the characters that are special only
/// there.
fn unescape(path: &str) -> String {
    let hidden = path
        .replace('+', "%2B")
        .replace('&', "%26")
        .replace('=', "%3D");
    url::form_urlencoded::parse(hidden.as_bytes())
        .map(|(text, _)| text)
        .collect()
}

fn error(status: u16, code: &str, message: &str) -> Reply {
    let xml = format!(
        "<Error><Code>{code}</Code><Message>{message}\nRequestId:{}</Message></Error>",
        uuid()
    );
    Reply::content(status, "application/xml", xml).header("x-ms-error-code", code)
}

/// Blob storage. Every account and container exists, and the methods here look in all of them.
impl Azure {
    pub fn blob_names(&self) -> Vec<String> {
        self.state()
            .blobs
            .keys()
            .map(|(_, name)| name.clone())
            .collect()
    }

    pub fn blob(&self, name: &str) -> Option<Blob> {
        self.state()
            .blobs
            .iter()
            .find(|((_, its), _)| its == name)
            .map(|(_, blob)| blob.clone())
    }

    /// Changes a blob's contents, metadata or lease.
    pub fn edit_blob(&self, name: &str, edit: impl FnOnce(&mut Blob)) -> anyhow::Result<()> {
        let mut state = self.state();
        let blob = state.blobs.iter_mut().find(|((_, its), _)| its == name);
        blob.map(|(_, blob)| edit(blob))
            .with_context(|| format!("Azure has no blob {name}"))
    }

    pub fn remove_blob(&self, name: &str) {
        self.state().blobs.retain(|(_, its), _| its != name);
    }
}
