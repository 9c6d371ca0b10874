//! How Azure's SDKs and Terraform plugins print an error.

use std::sync::LazyLock;

use serde_json::Value;
use slipway_workspace::{Detail, ErrorFormat, FindBody, Rewrites};

pub static ERROR_FORMAT: ErrorFormat = ErrorFormat {
    wrappings: LazyLock::new(wrappings),
    changing_parts: LazyLock::new(changing_parts),
    read_body,
};

fn wrappings() -> Rewrites {
    Rewrites::new(&[
        // azurerm: an operation whose response was cut off, a rejected request, an answer with no
        // error in it, and autorest.
        (
            r#"^.*? Status: "(\w*)" Code: "" Message: "(.*?)" Activity Id: .*$"#,
            "$1: $2",
        ),
        (
            r#"^.*? Status: "\w*" Code: "(\w+)" Message: "(.*?)" Activity Id: .*$"#,
            "$1: $2",
        ),
        (r"^.*?unexpected status \d+ (?:\([^)]*\) )?with error: ", ""),
        (
            r"^.*?unexpected status \d+ \(([^)]*)\) (?:with response|received with no body).*$",
            "Azure answered $1",
        ),
        (
            r#"^.*? Code="(\w+)" Message="(.*?)"(?: \w+=.*)?$"#,
            "$1: $2",
        ),
        (r#" \(Subscription: "[^)]*\)"#, ""),
        // Blob storage, as the state's backend quotes it in OpenTofu 1.10 and in 1.11.
        (r"\\nRequestId:.*$", ""),
        (
            r"^.*<Code>(\w+)</Code> ?<Message>(.*?) RequestId:.*$",
            "$1: $2",
        ),
        // azapi, on an answer with no error in it.
        (
            r"^.*? RESPONSE \d+: (\d+ [A-Za-z ]+?) ERROR CODE.*$",
            "Azure answered $1",
        ),
    ])
}

fn changing_parts() -> Rewrites {
    Rewrites::new(&[(
        r#"(?i)(/operation(?:s|sstatus|results|statuses))/[^ "']+"#,
        "$1",
    )])
}

fn read_body(body: &Value, find_body: FindBody<'_>) -> Option<Detail> {
    if body["error"].is_object() {
        deepest(&body["error"], find_body)
    } else if body["code"].is_string() {
        deepest(body, find_body)
    } else {
        None
    }
}

/// Azure Resource Manager nests causes under `details`. ARO also puts a whole error, as JSON, in
/// the `message` of another.
fn deepest(error: &Value, find_body: FindBody<'_>) -> Option<Detail> {
    let code = error["code"]
        .as_str()
        .filter(|code| !code.is_empty())
        .map(str::to_owned);
    let message = error["message"]
        .as_str()
        .filter(|message| !message.is_empty());
    let details = error["details"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|detail| deepest(detail, find_body));
    let inner = details.chain(message.and_then(find_body));
    match inner.min_by_key(|detail| std::cmp::Reverse(detail.depth)) {
        Some(inner) => Some(Detail {
            code: inner.code.or(code),
            message: inner.message,
            depth: inner.depth + 1,
        }),
        None => Some(Detail {
            code,
            message: message?.to_owned(),
            depth: 0,
        }),
    }
}
