//! Field types that read a value of the wrong JSON type as absent.
//!
//! Servers that copy an API differ in small ways: a count as a float, a list as null, a code as a
//! number. With plain types one such field fails the whole document, and its usage is lost. Put
//! `#[serde(default)]` on a struct of these.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// A string. An empty one counts as absent.
#[derive(Debug, Default, Clone)]
pub struct Text<'a>(Cow<'a, str>);

impl Text<'_> {
    /// The string, unless it is absent.
    pub fn get(&self) -> Option<&str> {
        Some(&*self.0).filter(|text| !text.is_empty())
    }
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A number, whether it was written as an integer or a float.
#[derive(Debug, Default, Clone, Copy)]
pub struct Number(Option<Numeral>);

#[derive(Debug, Clone, Copy)]
enum Numeral {
    Integer(i64),
    Float(f64),
}

impl Number {
    /// The number.
    pub fn get(self) -> Option<f64> {
        self.0.map(|numeral| match numeral {
            Numeral::Integer(integer) => integer as f64,
            Numeral::Float(float) => float,
        })
    }

    /// The number, if it is whole and fits.
    pub fn integer(self) -> Option<i64> {
        match self.0? {
            Numeral::Integer(integer) => Some(integer),
            Numeral::Float(float) => {
                (float.fract() == 0.0 && float.abs() < i64::MAX as f64).then_some(float as i64)
            }
        }
    }

    /// The number, if it can be a position in a list.
    pub fn index(self) -> Option<u32> {
        self.integer()?.try_into().ok()
    }

    /// The number, if it is above zero.
    pub fn positive(self) -> Option<f64> {
        self.get().filter(|number| *number > 0.0)
    }

    /// This number or, if it is absent, `other`.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }
}

/// A boolean.
#[derive(Debug, Default, Clone, Copy)]
pub struct Flag(pub Option<bool>);

impl Flag {
    /// Whether it is present and true.
    pub fn is_set(self) -> bool {
        self.0 == Some(true)
    }
}

/// A list of strings, or one string in its place.
#[derive(Debug, Default, Clone)]
pub struct Texts(pub Vec<String>);

/// An object. An absent one dereferences to `T`'s default, so that nested fields need no `if`.
#[derive(Debug, Default, Clone)]
pub struct Object<T> {
    value: T,
    is_present: bool,
}

impl<T> Object<T> {
    /// The object, unless it is absent.
    pub fn get(&self) -> Option<&T> {
        self.is_present.then_some(&self.value)
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// The objects in an array, or one object in its place.
#[derive(Debug, Default, Clone)]
pub struct List<T>(Vec<T>);

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

/// A value that is a scalar from some servers and an object or array from others.
#[derive(Debug, Default, Clone)]
pub struct Either<S, C> {
    /// The value, if it is a scalar.
    pub scalar: S,
    /// The value, if it is an object or array.
    pub nested: C,
}

/// A value of any type, left as JSON.
#[derive(Debug, Default, Clone, Copy, serde::Deserialize)]
#[serde(transparent)]
pub struct Raw<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Raw<'a> {
    /// The JSON, unless it is absent or null.
    pub fn json(self) -> Option<&'a str> {
        self.0.map(RawValue::get)
    }

    /// What a string says, or the JSON of any other value; empty if there is none.
    pub fn text(self) -> Cow<'a, str> {
        let json = self.json().unwrap_or_default();
        if json.starts_with('"') { self.parse::<Text<'a>>().0 } else { json.into() }
    }

    /// The value as a `T`, or `T`'s default.
    pub fn parse<T: Deserialize<'a> + Default>(self) -> T {
        self.json().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    /// This value or, if it is absent, `other`.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }
}

/// The JSON types that a loose type takes. Each method's default is "absent".
trait Shape<'de>: Default {
    fn from_bool(_: bool) -> Self {
        Self::default()
    }

    fn from_number(_: Numeral) -> Self {
        Self::default()
    }

    fn from_text(_: Cow<'de, str>) -> Self {
        Self::default()
    }

    fn from_array<A: SeqAccess<'de>>(array: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_seq(array).map(|_| Self::default())
    }

    fn from_object<A: MapAccess<'de>>(object: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_map(object).map(|_| Self::default())
    }
}

impl<'de: 'a, 'a> Shape<'de> for Text<'a> {
    fn from_text(text: Cow<'de, str>) -> Self {
        Self(text)
    }
}

impl Shape<'_> for Number {
    fn from_number(numeral: Numeral) -> Self {
        Self(Some(numeral))
    }
}

impl Shape<'_> for Flag {
    fn from_bool(value: bool) -> Self {
        Self(Some(value))
    }
}

impl<'de> Shape<'de> for Texts {
    fn from_text(text: Cow<'de, str>) -> Self {
        Self(vec![text.into_owned()])
    }

    fn from_array<A: SeqAccess<'de>>(array: A) -> Result<Self, A::Error> {
        let items = Vec::<Text<'de>>::deserialize(SeqAccessDeserializer::new(array))?;
        Ok(Self(items.iter().filter_map(Text::get).map(String::from).collect()))
    }
}

impl<'de, T: Deserialize<'de> + Default> Shape<'de> for Object<T> {
    fn from_object<A: MapAccess<'de>>(object: A) -> Result<Self, A::Error> {
        Ok(Self { value: T::deserialize(MapAccessDeserializer::new(object))?, is_present: true })
    }
}

impl<'de, T: Deserialize<'de> + Default> Shape<'de> for List<T> {
    fn from_array<A: SeqAccess<'de>>(mut array: A) -> Result<Self, A::Error> {
        let mut objects = Vec::new();
        while let Some(item) = array.next_element::<Object<T>>()? {
            objects.extend(item.is_present.then_some(item.value));
        }
        Ok(Self(objects))
    }

    fn from_object<A: MapAccess<'de>>(object: A) -> Result<Self, A::Error> {
        Ok(Self(vec![Object::from_object(object)?.value]))
    }
}

impl<'de, S: Shape<'de>, C: Shape<'de>> Shape<'de> for Either<S, C> {
    fn from_bool(value: bool) -> Self {
        Self { scalar: S::from_bool(value), nested: C::default() }
    }

    fn from_number(numeral: Numeral) -> Self {
        Self { scalar: S::from_number(numeral), nested: C::default() }
    }

    fn from_text(text: Cow<'de, str>) -> Self {
        Self { scalar: S::from_text(text), nested: C::default() }
    }

    fn from_array<A: SeqAccess<'de>>(array: A) -> Result<Self, A::Error> {
        Ok(Self { scalar: S::default(), nested: C::from_array(array)? })
    }

    fn from_object<A: MapAccess<'de>>(object: A) -> Result<Self, A::Error> {
        Ok(Self { scalar: S::default(), nested: C::from_object(object)? })
    }
}

struct AnyValue<T>(PhantomData<T>);

impl<'de, T: Shape<'de>> Visitor<'de> for AnyValue<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<T, E> {
        Ok(T::default())
    }

    fn visit_bool<E>(self, value: bool) -> Result<T, E> {
        Ok(T::from_bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<T, E> {
        Ok(T::from_number(Numeral::Integer(value)))
    }

    fn visit_u64<E>(self, value: u64) -> Result<T, E> {
        Ok(T::from_number(value.try_into().map_or(Numeral::Float(value as f64), Numeral::Integer)))
    }

    fn visit_f64<E>(self, value: f64) -> Result<T, E> {
        Ok(T::from_number(Numeral::Float(value)))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<T, E> {
        Ok(T::from_text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<T, E> {
        Ok(T::from_text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, array: A) -> Result<T, A::Error> {
        T::from_array(array)
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<T, A::Error> {
        T::from_object(object)
    }
}

macro_rules! deserialize_by_shape {
    ($([$($generics:tt)*] $type:ty,)*) => {$(
        impl<'de, $($generics)*> Deserialize<'de> for $type where Self: Shape<'de> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(AnyValue(PhantomData))
            }
        }
    )*};
}

deserialize_by_shape! {
    ['a] Text<'a>,
    [] Number,
    [] Flag,
    [] Texts,
    [T] Object<T>,
    [T] List<T>,
    [S, C] Either<S, C>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default, serde::Deserialize)]
    #[serde(default, bound(deserialize = "'de: 'a"))]
    struct Sample<'a> {
        text: Text<'a>,
        count: Number,
        items: List<Sample<'a>>,
        stop: Texts,
    }

    #[test]
    fn a_wrong_type_is_absent_and_the_rest_is_read() {
        let json = r#"{"text": {"a": [1]}, "stop": "x", "items": [null, 7, {"text": "a\n", "count": "1"}], "count": 12.0}"#;
        let sample: Sample<'_> = serde_json::from_str(json).unwrap();
        assert_eq!((sample.text.get(), sample.count.integer()), (None, Some(12)));
        assert_eq!(sample.stop.0, ["x"]);
        assert_eq!(sample.items.len(), 1);
        assert_eq!((sample.items[0].text.get(), sample.items[0].count.get()), (Some("a\n"), None));
    }
}
