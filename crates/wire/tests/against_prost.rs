//! The in-place reader and the direct writer, against prost.

use proptest::prelude::*;
use prost::Message;
use prost_types::value::Kind;
use prost_types::{ListValue, Struct};
use serde_json::{Value, json};
use slipway_wire::{self as wire, Node, Reader, WireError};
use testkit::properties::seeded;

fn to_prost(value: &Value) -> prost_types::Value {
    let kind = match value {
        Value::Null => Kind::NullValue(0),
        Value::Bool(value) => Kind::BoolValue(*value),
        Value::Number(number) => Kind::NumberValue(number.as_f64().unwrap()),
        Value::String(text) => Kind::StringValue(text.clone()),
        Value::Array(items) => Kind::ListValue(ListValue {
            values: items.iter().map(to_prost).collect(),
        }),
        Value::Object(_) => Kind::StructValue(to_struct(value)),
    };
    prost_types::Value { kind: Some(kind) }
}

fn to_struct(object: &Value) -> Struct {
    Struct {
        fields: object
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, value)| (key.clone(), to_prost(value)))
            .collect(),
    }
}

/// A value without a kind is null, and JSON has no other place for a number that is not finite.
fn normalised(fields: Struct) -> Struct {
    fn value(outer: prost_types::Value) -> prost_types::Value {
        let kind = match outer.kind {
            Some(Kind::NumberValue(number)) if !number.is_finite() => Kind::NullValue(0),
            None | Some(Kind::NullValue(_)) => Kind::NullValue(0),
            Some(Kind::StructValue(fields)) => Kind::StructValue(normalised(fields)),
            Some(Kind::ListValue(list)) => Kind::ListValue(ListValue {
                values: list.values.into_iter().map(value).collect(),
            }),
            Some(scalar) => scalar,
        };
        prost_types::Value { kind: Some(kind) }
    }
    Struct {
        fields: fields
            .fields
            .into_iter()
            .map(|(key, inner)| (key, value(inner)))
            .collect(),
    }
}

fn objects() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-(1i64 << 53)..=1 << 53).prop_map(Value::from),
        (-1000..1000).prop_map(|halves| Value::from(f64::from(halves) + 0.5)),
        ".{0,8}".prop_map(Value::from),
        // Around the sizes at which a length takes another byte.
        prop_oneof![115..135usize, 16370..16390usize].prop_map(|length| "x".repeat(length).into()),
    ];
    let object =
        |inner| prop::collection::btree_map(".{0,3}", inner, 0..5).prop_map(Value::from_iter);
    let value = scalar.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            object(inner)
        ]
    });
    object(value.boxed())
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn generated_messages_are_read_and_written_as_prost_does(object in objects()) {
        let bytes = to_struct(&object).encode_to_vec();
        prop_assert_eq!(&wire::decode(&bytes).unwrap(), &object);
        prop_assert_eq!(Struct::decode(wire::encode(&object).as_slice()).unwrap(), to_struct(&object));
        let reader = Reader::default();
        for (key, value) in object.as_object().unwrap() {
            prop_assert_eq!(reader.object(&bytes).get(key).map(Node::to_json), Some(value.clone()));
        }
    }

    /// The reader may refuse what prost accepts, such as a value with two kinds, but never reads it
    /// otherwise.
    #[test]
    fn damaged_messages_are_refused_or_read_as_prost_does(object in objects(), damage in prop::collection::vec(any::<(u8, u8)>(), 1..3)) {
        let mut bytes = wire::encode(&object);
        for (place, byte) in damage {
            let length = bytes.len().max(1);
            bytes.get_mut(usize::from(place) % length).into_iter().for_each(|old| *old = byte);
        }
        if let Ok(read) = wire::decode(&bytes) {
            prop_assert_eq!(Ok(to_struct(&read)), Struct::decode(bytes.as_slice()).map(normalised));
        }
    }
}

#[test]
fn the_last_of_two_equal_keys_wins_and_unknown_fields_are_skipped() {
    let bytes = [
        wire::encode(&json!({"a": 1})),
        vec![0x78, 0x05],
        wire::encode(&json!({"a": 2})),
    ]
    .concat();
    assert_eq!(wire::decode(&bytes), Ok(json!({"a": 2})));
    assert_eq!(
        Reader::default().object(&bytes).get("a").map(Node::to_json),
        Some(json!(2))
    );
}

/// The reader has a shorter way for entries that are written as usual.
#[test]
fn an_entry_is_read_however_it_is_written() {
    let (key, value, unknown) = ([0x0a, 1, b'a'], [0x12, 2, 0x20, 1], [0x78, 5]);
    let entry = |parts: &[&[u8]]| [vec![0x0a, parts.concat().len() as u8], parts.concat()].concat();
    for (bytes, expected) in [
        (entry(&[&value, &key]), json!({"a": true, "z": 1})),
        (entry(&[&key, &unknown, &value]), json!({"a": true, "z": 1})),
        (entry(&[&key, &value, &unknown]), json!({"a": true, "z": 1})),
        (
            entry(&[&[0x0a, 0x81, 0x80, 0, b'a'], &value]),
            json!({"a": true, "z": 1}),
        ),
        (entry(&[&value]), json!({"": true, "z": 1})),
        (entry(&[&key]), json!({"a": null, "z": 1})),
    ] {
        let bytes = [bytes, wire::encode(&json!({"z": 1}))].concat();
        assert_eq!(
            Struct::decode(bytes.as_slice()).map(normalised),
            Ok(to_struct(&expected))
        );
        assert_eq!(wire::decode(&bytes), Ok(expected));
    }
    assert_eq!(
        wire::decode(&entry(&[&key, &value, &value])),
        Err(WireError::Malformed)
    );
}

/// Found by fuzzing: the first key is not UTF-8, which prost refuses although the second replaces
/// it.
#[test]
fn an_entry_with_two_keys_is_refused() {
    let bytes = [0x0a, 6, 0x0a, 1, 0xff, 0x0a, 1, b'a'];
    assert!(Struct::decode(bytes.as_slice()).is_err());
    assert_eq!(wire::decode(&bytes), Err(WireError::Malformed));
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| wire::encode(&(0..depth).fold(json!(1), |inner, _| json!({"a": inner})));
    assert!(wire::decode(&nested(64)).is_ok());
    assert_eq!(wire::decode(&nested(65)), Err(WireError::TooDeep));
}
