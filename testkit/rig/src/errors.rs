//! Errors as a Workspace provider reports them, and the ways in which they can carry a secret.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;

/// A failed run, as the Workspace providers report it.
pub fn packed(stderr: &str) -> String {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(stderr.as_bytes()).unwrap();
    let summary = stderr
        .lines()
        .find_map(|line| line.split_once("Error: "))
        .map_or("", |(_, summary)| summary);
    let encoded = BASE64_STANDARD.encode(gzip.finish().unwrap());
    format!(
        "create failed: cannot apply tofu configuration: OpenTofu encountered an error. Summary: {summary}. To see the full error run: echo \"{encoded}\" | base64 -d | gunzip"
    )
}

/// A secret as programs print it.
pub fn encodings(secret: &str) -> Vec<String> {
    let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let hex = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
    let in_base64 =
        ["", "u:", "me:", "user:"].map(|user| BASE64_STANDARD.encode(format!("{user}{secret}")));
    [
        secret.to_owned(),
        secret.replace('&', "\\u0026"),
        in_url,
        hex,
        BASE64_URL_SAFE_NO_PAD.encode(secret),
    ]
    .into_iter()
    .chain(in_base64)
    .collect()
}

/// Whether `text` holds enough of any encoding of `secret` to matter.
pub fn leaks(text: &str, secret: &str) -> bool {
    encodings(secret).iter().any(|encoded| {
        (0..=encoded.len().saturating_sub(10))
            .any(|start| text.contains(&encoded[start..encoded.len().min(start + 10)]))
    })
}
