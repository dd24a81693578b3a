//! Attribute values.

use serde::Serialize;

/// A string that needs no allocation while it is short. It dereferences to `str`.
pub type Text = compact_str::CompactString;

/// The value of an attribute or a metric label.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
#[allow(missing_docs)]
pub enum Value {
    Bool(bool),
    Int(i64),
    Double(f64),
    Text(Text),
    Texts(Vec<Text>),
    /// A structured value, which only content has.
    Json(Box<serde_json::Value>),
}

impl Value {
    /// The string, if this is one.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The integer, if this is one.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(integer) => Some(*integer),
            _ => None,
        }
    }
}

macro_rules! value_from {
    ($($type:ty => |$value:ident| $case:expr,)*) => {$(
        impl From<$type> for Value {
            fn from($value: $type) -> Self {
                $case
            }
        }
    )*};
}

value_from! {
    bool => |value| Self::Bool(value),
    i32 => |value| Self::Int(value.into()),
    i64 => |value| Self::Int(value),
    u32 => |value| Self::Int(value.into()),
    u16 => |value| Self::Int(value.into()),
    u64 => |value| Self::Int(value.try_into().unwrap_or(i64::MAX)),
    f64 => |value| Self::Double(value),
    &str => |value| Self::Text(value.into()),
    String => |value| Self::Text(value.into()),
    Text => |value| Self::Text(value),
    &Text => |value| Self::Text(value.clone()),
    Vec<Text> => |value| Self::Texts(value),
}

/// Named values, in the order in which they were first set.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Attributes(Vec<(Text, Value)>);

impl Attributes {
    /// The value with this name.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    /// Sets a value, in place of any with the same name.
    #[inline(always)]
    pub fn set(&mut self, name: impl Into<Text>, value: impl Into<Value>) {
        let (name, value) = (name.into(), value.into());
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, known)) => *known = value,
            None => {
                self.0.reserve(8_usize.saturating_sub(self.0.len()));
                self.0.push((name, value));
            }
        }
    }

    /// Each name and value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }
}
