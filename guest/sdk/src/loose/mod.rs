//! Reading JSON leniently: a value of the wrong type, like a missing one, is absent.
//!
//! Servers that copy an API differ in small ways: a count as a float, a list as null, a code as a
//! number. With serde's derive, one such field fails the whole document, and its usage is lost. A
//! struct from [`payload!`](crate::payload) never fails, and is read in place, which is also faster.
//!
//! ```
//! use spantap_guest::loose::{List, Number, Text};
//! use spantap_guest::{Json, payload};
//!
//! payload! {
//!     struct Reply<'a> {
//!         model as "modelVersion" | "model_version": Text<'a>,
//!         choices: List<Choice>,
//!     }
//!
//!     struct Choice {
//!         index: Number,
//!     }
//! }
//!
//! let reply: Reply = Json::from(r#"{"modelVersion": 7, "choices": [null, {"index": 2.0}]}"#).read()?;
//! assert_eq!(reply.model.get(), None);
//! assert_eq!(reply.choices[0].index.integer(), Some(2));
//! # Ok::<(), spantap_guest::Error>(())
//! ```

mod containers;
mod reader;
mod scalars;
mod slot;

pub use containers::{Either, List, Object, Raw};
pub(crate) use reader::read;
pub use scalars::{Flag, Number, Text, Texts};
pub use slot::Loose;
#[doc(hidden)]
pub use slot::{Container, Members, Slot, key_of};

/// Declares structs whose fields are [`loose`](crate::loose) types, or other such structs.
///
/// A field is read from the key of its own name or, after `as`, from any of the keys listed. A struct
/// that borrows must call its lifetime `'a`.
#[macro_export]
macro_rules! payload {
    ($(
        $(#[$meta:meta])*
        $vis:vis struct $name:ident $(<$a:lifetime>)? {
            $($(#[$field_meta:meta])* $field_vis:vis $field:ident $(as $($key:literal)|+)?: $type:ty,)*
        }
    )*) => {$(
        $(#[$meta])*
        #[derive(Default)]
        $vis struct $name $(<$a>)? {
            $($(#[$field_meta])* $field_vis $field: $type,)*
        }

        impl<'a> $crate::loose::Loose<'a> for $name $(<$a>)? {
            fn slot(&mut self) -> $crate::loose::Slot<'_, 'a> {
                $crate::loose::Slot::Struct(self)
            }
        }

        impl<'a> $crate::loose::Members<'a> for $name $(<$a>)? {
            fn member(&mut self, key: &[u8]) -> $crate::loose::Slot<'_, 'a> {
                $(if $crate::payload!(@is key, $field $($($key)+)?) {
                    return $crate::loose::Loose::slot(&mut self.$field);
                })*
                $crate::loose::Slot::Ignored
            }
        }
    )*};
    (@is $found:ident, $field:ident) => { $found == const { $crate::loose::key_of(stringify!($field)) } };
    (@is $found:ident, $field:ident $($key:literal)+) => { $($found == $key.as_bytes())||+ };
}

#[cfg(test)]
mod tests {
    use super::*;

    payload! {
        struct Sample<'a> {
            r#type: Text<'a>,
            count: Number,
            items: List<Sample<'a>>,
            stop: Texts,
            content: Either<Text<'a>, List<Sample<'a>>>,
            rare: Option<Box<Sample<'a>>>,
            input: Raw<'a>,
        }
    }

    #[test]
    fn a_wrong_type_is_absent_and_the_rest_is_read() {
        let json = r#"{"type": {"a": [1]}, "items": [null, 7, {"type": "a\n", "count": "1"}], "rare": 1, "count": 12.0}"#;
        let sample: Sample<'_> = read(json).unwrap();
        assert_eq!((sample.r#type.get(), sample.count.integer()), (None, Some(12)));
        assert!(sample.rare.is_none());
        assert_eq!(sample.items.len(), 1);
        assert_eq!((sample.items[0].r#type.get(), sample.items[0].count.get()), (Some("a\n"), None));
    }

    #[test]
    fn strings_and_numbers_read_as_serde_json_reads_them() {
        for padding in 0..20 {
            for text in ["", "\"", "\\", "a\\\\\"b", "é\n語\u{1}"] {
                let text = "x".repeat(padding) + text;
                let json =
                    serde_json::json!({"ty\\pe": [{"a": text}], "type": text, "count": -1.5e-7}).to_string();
                let sample: Sample<'_> = read(&json).unwrap();
                assert_eq!((&*sample.r#type, sample.count.get()), (&*text, Some(-1.5e-7)));
            }
        }
        assert_eq!(
            read::<Sample<'_>>(r#"{"c\u006funt": 9007199254740993}"#).unwrap().count.integer(),
            Some(9_007_199_254_740_993)
        );
    }

    #[test]
    fn a_key_of_any_length_is_read_wherever_the_document_ends() {
        for (key, after) in (0..40).flat_map(|key| (0..40).map(move |after| (key, after))) {
            let (key, after) = ("k".repeat(key), " ".repeat(after));
            let json = format!(r#"{{"{key}":"x","{key}\":":1,"count" :2,"type":"t"}}{after}"#);
            let sample: Sample<'_> = read(&json).unwrap();
            assert_eq!((sample.count.integer(), sample.r#type.get()), (Some(2), Some("t")), "{json}");
        }
    }

    #[test]
    fn decimals_are_rounded_as_the_standard_library_rounds_them() {
        for number in
            ["0.7", "0.1", "1.005", "123456.78901234", "0.00000000000017", "9999999999999.9", "1.5e3"]
        {
            let json = format!(r#"{{"count":{number}}}"#);
            assert_eq!(read::<Sample<'_>>(&json).unwrap().count.get(), number.parse().ok(), "{number}");
        }
    }

    #[test]
    fn what_is_not_json_is_refused() {
        let whole = r#"{"type":"a\"","items":[{"count":1},true,null]}"#;
        let deep = "[".repeat(100_000);
        let cut = (0..whole.len()).map(|len| &whole[..len]);
        for json in cut.chain([r#"{"a":tru}"#, r#"{"a":1x}"#, r#"{"a":1.}"#, r#"{"a":1,}"#, "[1 2]", &deep]) {
            assert!(read::<Sample<'_>>(json).is_none(), "{json}");
        }
    }

    #[test]
    fn one_value_stands_for_a_list_of_it() {
        let sample: Sample<'_> = read(r#"{"stop": "x", "items": {"stop": ["y", 1, "z"]}}"#).unwrap();
        assert_eq!(sample.stop.0, ["x"]);
        assert_eq!(sample.items[0].stop.0, ["y", "z"]);
    }

    #[test]
    fn either_takes_both_shapes_and_raw_takes_any() {
        let json = r#"{"content": [{"content": "a", "input": "b\""}], "input": {"c": 1}, "rare": {}}"#;
        let sample: Sample<'_> = read(json).unwrap();
        let inner = &sample.content.nested[0];
        assert_eq!(
            [&*inner.content.scalar, &inner.input.text(), &sample.input.text()],
            ["a", "b\"", r#"{"c": 1}"#]
        );
        assert!(sample.rare.is_some());
    }
}
