//! Compiles the messages of `proto/` with protox, so that building needs no `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=../../proto");
    let descriptors = protox::compile(["run_function.proto"], ["../../proto"])?;
    // These hold whole objects, Secrets among them. `proto.rs` gives them a `Debug` that prints no
    // object.
    let secret_bearing = ["Resource", "RunFunctionRequest", "RunFunctionResponse"]
        .map(|name| format!(".apiextensions.fn.proto.v1.{name}"));
    tonic_prost_build::configure()
        .build_client(false)
        .build_server(false)
        .bytes(".")
        .btree_map(".")
        .skip_debug(secret_bearing)
        .compile_fds(descriptors)?;
    Ok(())
}
