//! How the AWS SDK, OpenShift Cluster Manager and rhcs print an error.

use std::sync::LazyLock;

use slipway_workspace::{ErrorFormat, Rewrites};

pub static ERROR_FORMAT: ErrorFormat = ErrorFormat {
    wrappings: LazyLock::new(wrappings),
    changing_parts: LazyLock::new(changing_parts),
    read_body: |_, _| None,
};

fn wrappings() -> Rewrites {
    Rewrites::new(&[
        // OpenShift Cluster Manager.
        (
            r"status is \d+(?:, identifier is '[^']*')?(?:,| and) code is '([^']*)'",
            "$1",
        ),
        (
            r"(?:,| and) (?:at '\d[^']*'|operation identifier is '[^']*')",
            "",
        ),
        // The AWS SDK.
        (
            r"operation error [\w ]+: \w+, (?:exceeded maximum number of attempts, \d+, )?",
            "",
        ),
        (
            r"https response error StatusCode: \d+, (?:(?:RequestID|HostID): [^ ,]*, )*(?:api error )?",
            "",
        ),
        // rhcs says three times that it was waiting.
        (
            r"^Waiting for cluster creation finished with .*?error (?:Can't poll state of cluster with identifier '\w+': )",
            "",
        ),
    ])
}

fn changing_parts() -> Rewrites {
    Rewrites::new(&[
        (r" ?Encoded authorization failure message: \S+", ""),
        (r"(aws-go-sdk)-\d+", "$1"),
    ])
}
