//! Errors as the plugins print them. The sentences are the clouds'; the names and ids are made up.

use serde_json::{Value, json};

pub const CLUSTER_ID: &str = "/subscriptions/7e57/resourceGroups/books/providers/Microsoft.RedHatOpenShift/openShiftClusters/books";
const CLUSTER: &str = "Provider Open Shift Cluster (Subscription: \"7e57\"\nResource Group Name: \"books\"\n\
                       Open Shift Cluster Name: \"books\")";

/// What OpenTofu prints first when its plugin cache folder is missing.
pub const CACHE_COMPLAINT: &str = "There are some problems with the CLI configuration:\n\x1b[31m╷\x1b[0m\n\
    \x1b[31m│\x1b[0m \x1b[1mError: \x1b[0mThe specified plugin cache dir /tofu/plugin-cache cannot be opened: stat \
    /tofu/plugin-cache: no such file or directory\n\x1b[31m│\x1b[0m\n\x1b[31m╵\x1b[0m\n\n\
    As a result of the above problems, OpenTofu may not behave as intended.\n\n";

/// OpenTofu wraps the detail, but not the summary or indented lines.
pub fn diagnostic(address: &str, summary: &str, detail: &str) -> String {
    let wrap = |line: &str| {
        if line.starts_with(' ') {
            return line.to_owned();
        }
        line.split(' ').fold(String::new(), |text, word| {
            let column = text.len() - text.rfind('\n').map_or(0, |end| end + 1);
            let gap = if text.is_empty() {
                ""
            } else if column + word.len() > 76 {
                "\n"
            } else {
                " "
            };
            text + gap + word
        })
    };
    let detail = detail.lines().map(wrap).collect::<Vec<_>>().join("\n");
    format!(
        "\nError: {summary}\n\n  with {address},\n  on main.tf line 9, in resource \"a\" \"b\":\n   9: resource \"a\" \"b\" {{\n\n{detail}\n"
    )
}

pub fn azurerm(words: &str) -> String {
    diagnostic("azurerm_redhat_openshift_cluster.this", words, words)
}

pub fn arm(code: &str, message: &str) -> Value {
    json!({"code": code, "message": message})
}

/// `call` is `CreateOrUpdate` or `Update`.
pub fn refused(call: &str, code: &str, message: &str) -> String {
    azurerm(&format!(
        "sending {CLUSTER}: performing {call}: unexpected status 400 (400 Bad Request) with error: {code}: {message}"
    ))
}

pub fn invalid(message: &str) -> String {
    refused("CreateOrUpdate", "InvalidParameter", message)
}

/// An operation that Azure accepted and then failed.
pub fn failed(call: &str, error: Value) -> String {
    let body = json!({"id": "/providers/Microsoft.RedHatOpenShift/operationsstatus/5eed", "status": "Failed", "error": error});
    azurerm(&format!(
        "sending {CLUSTER}: polling after {call}: polling failed: the Azure API returned the following error:\n\n\
         Status: {}\nCode: \"\"\nMessage: {}\nActivity Id: \"\"\n\n---\n\nAPI Response:\n\n----[start]----\n{body:#}\n\
         -----[end]-----\n",
        error["code"], error["message"]
    ))
}

pub fn create_failed(code: &str, message: &str) -> String {
    failed("CreateOrUpdate", arm(code, message))
}

/// `status` is that of the last answer, which is 200 for an operation that has failed.
pub fn azapi(status: &str, error: Value) -> String {
    let rule = "-".repeat(80);
    let detail = format!(
        "performing action  of \"Resource: (ResourceId \\\"{CLUSTER_ID}\\\" / Api Version \\\"2025-07-25\\\")\": GET \
         https://management.azure.com/operationsstatus/5eed\n{rule}\nRESPONSE {}: {status}\nERROR CODE: {}\n{rule}\n{:#}\n{rule}",
        &status[..3],
        error["code"].as_str().unwrap(),
        json!({"error": error})
    );
    diagnostic(
        "azapi_resource_action.principal[\"a\"]",
        "Failed to perform action",
        &detail,
    )
}

pub fn guard(message: &str) -> String {
    diagnostic(
        "terraform_data.guard",
        "Resource postcondition failed",
        message,
    )
}

/// `attempt` stands for all that is new at each retry.
pub fn ocm(status: u16, reason: &str, attempt: u8) -> String {
    format!(
        "status is {status}, identifier is '{status}', code is 'CLUSTERS-MGMT-{status}', at '2027-03-0{attempt}T10:11:12Z' \
         and operation identifier is '5eed000{attempt}-1111-4222-8333-444444444444': {reason}"
    )
}

pub fn not_created(reason: &str) -> String {
    let detail = format!(
        "Can't create cluster with name 'books': {}",
        ocm(400, reason, 1)
    );
    diagnostic(
        "rhcs_cluster_rosa_hcp.this[0]",
        "Can't create cluster",
        &detail,
    )
}

pub fn not_found(error: &str) -> String {
    let detail = format!("Can't find cluster with identifier '9xyz': {error}");
    diagnostic(
        "rhcs_cluster_rosa_hcp.this[0]",
        "Can't find cluster",
        &detail,
    )
}

pub fn pool(summary: &str, status: u16, reason: &str) -> String {
    let detail = format!(
        "{summary} 'web-1' on cluster '9xyz': {}",
        ocm(status, reason, 1)
    );
    diagnostic("rhcs_hcp_machine_pool.this[\"web-1\"]", summary, &detail)
}

pub fn waited(outcome: &str) -> String {
    let detail = format!(
        "Waiting for cluster creation finished with the error Can't poll state of cluster with identifier '9xyz': {outcome}"
    );
    diagnostic(
        "rhcs_cluster_wait.ready",
        "Waiting for cluster creation finished with error",
        &detail,
    )
}

pub fn aws(step: &str, status: u16, error: &str, attempt: u8) -> String {
    format!(
        "{step}: operation error IAM: Call, https response error StatusCode: {status}, RequestID: \
         5eed000{attempt}-1111-4222-8333-444444444444, api error {error}"
    )
}

pub fn entra(code: &str, attempt: u8) -> String {
    let description = format!(
        "{code}: The provided client secret keys for app 'a99' are expired. Trace ID: 5eed000{attempt}-1111 Correlation \
         ID: 5eed000{attempt}-2222 Timestamp: 2027-03-0{attempt} 10:11:12Z"
    );
    let words = format!(
        "building account: could not acquire access token to parse claims: clientCredentialsToken: received HTTP \
         status 401 with response: {}",
        json!({"error": "invalid_client", "error_description": description, "trace_id": attempt})
    );
    diagnostic("provider[\"azurerm\"]", &words, "")
}

/// As the backends of OpenTofu 1.10 and 1.11 print it.
pub fn blob_storage(status: u16, code: &str, sentence: &str) -> [String; 2] {
    let message = format!(
        "{sentence}.\nRequestId:5eed0001-1111-4222-8333-444444444444\nTime:2027-03-01T10:11:12.1234567Z"
    );
    let (start, rule) = ("Error: Failed to get existing workspaces", "-".repeat(80));
    [
        format!(
            "{start}: containers.Client#ListBlobs: Failure responding to request: StatusCode={status} -- Original Error: \
             autorest/azure: Service returned an error. Status={status} Code={code:?} Message={message:?}\n"
        ),
        format!(
            "{start}: GET https://state.blob.core.windows.net/slipway\n{rule}\nRESPONSE {status}: {status} {sentence}.\n\
             ERROR CODE: {code}\n{rule}\n<?xml version=\"1.0\" encoding=\"utf-8\"?><Error><Code>{code}</Code>\
             <Message>{message}</Message></Error>\n{rule}\n"
        ),
    ]
}

/// As the providers of the network report an error.
pub fn upjet(verb: &str, error: &str) -> String {
    format!(
        "{verb} failed: async {verb} failed: failed to {verb} the resource: [{{0 {error}  []}}]"
    )
}
