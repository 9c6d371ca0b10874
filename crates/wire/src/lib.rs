//! The function protocol's messages, and `google.protobuf.Struct` read and written as bytes.
//!
//! A request carries every observed object whole, and a reconcile needs a few fields of each.
//! Building trees would cost more than all the rest of the reconcile, so objects are read in place
//! and output is encoded directly.

pub mod proto;
mod reader;
mod writer;

pub use reader::{List, MAX_DEPTH, Node, Object, Reader, WireError};
pub use writer::{Writer, encode};

/// Decodes a whole `Struct`.
pub fn decode(bytes: &[u8]) -> Result<serde_json::Value, WireError> {
    let reader = Reader::default();
    let value = Node::Object(reader.object(bytes)).to_json();
    reader.finish().map(|()| value)
}

/// Field tags (number and wire type) of `Struct`, its map entries, `Value` and `ListValue`.
mod tag {
    /// `Struct.fields`, an entry's key, and `ListValue.values`.
    pub const FIRST: u8 = 0x0a;
    pub const ENTRY_VALUE: u8 = 0x12;
    pub const NULL: u8 = 0x08;
    pub const NUMBER: u8 = 0x11;
    pub const STRING: u8 = 0x1a;
    pub const BOOL: u8 = 0x20;
    pub const STRUCT: u8 = 0x2a;
    pub const LIST: u8 = 0x32;
}
