//! The messages of `proto/run_function.proto`.

use std::fmt;

include!(concat!(env!("OUT_DIR"), "/apiextensions.r#fn.proto.v1.rs"));

impl Resource {
    pub fn new(object: impl Into<bytes::Bytes>) -> Self {
        Self {
            resource: Some(object.into()),
            ..Self::default()
        }
    }

    /// The object, as an encoded `Struct`.
    pub fn bytes(&self) -> &[u8] {
        self.resource.as_deref().unwrap_or_default()
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resource")
            .field("bytes", &self.bytes().len())
            .field("ready", &self.ready())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for RunFunctionRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunFunctionRequest")
            .field("meta", &self.meta)
            .field("observed", &self.observed)
            .field("desired", &self.desired)
            .field("required_resources", &self.required_resources)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for RunFunctionResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunFunctionResponse")
            .field("meta", &self.meta)
            .field("desired", &self.desired)
            .field("results", &self.results)
            .field("conditions", &self.conditions)
            .field("requirements", &self.requirements)
            .finish_non_exhaustive()
    }
}
