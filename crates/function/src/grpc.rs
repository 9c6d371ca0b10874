//! The service of `proto/run_function.proto`.

include!(concat!(env!("OUT_DIR"), "/apiextensions.r#fn.proto.v1.rs"));
