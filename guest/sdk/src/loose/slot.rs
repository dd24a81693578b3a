//! How a loose type says where each value of a document goes.

use std::borrow::Cow;

use super::scalars::Numeral;
use super::{Number, Raw, Text};

/// A type that any JSON value can be read into.
pub trait Loose<'a>: Default {
    #[doc(hidden)]
    fn slot(&mut self) -> Slot<'_, 'a>;
}

/// Where the next value goes. The commonest places need no dynamic call.
#[allow(missing_docs)]
pub enum Slot<'s, 'a> {
    Ignored,
    Text(&'s mut Text<'a>),
    Number(&'s mut Number),
    Raw(&'s mut Raw<'a>),
    Struct(&'s mut dyn Members<'a>),
    Container(&'s mut dyn Container<'a>),
}

#[allow(missing_docs)]
pub enum Scalar<'a> {
    Bool(bool),
    Number(Numeral),
    Text(Cow<'a, str>),
}

/// Takes the kinds of value that a type has a use for, and ignores the others.
#[allow(missing_docs)]
pub trait Container<'a> {
    fn set(&mut self, _: Scalar<'a>) {}

    /// An object begins, and the result takes it.
    fn enter(&mut self) -> Slot<'_, 'a> {
        Slot::Ignored
    }

    /// Whether each item of an array is to be read into `self` in turn.
    fn takes_items(&self) -> bool {
        false
    }
}

/// Takes the members of an object.
#[allow(missing_docs)]
pub trait Members<'a> {
    fn member(&mut self, key: &[u8]) -> Slot<'_, 'a>;
}

/// The key that a field's name stands for.
pub const fn key_of(field: &str) -> &[u8] {
    if let [b'r', b'#', key @ ..] = field.as_bytes() { key } else { field.as_bytes() }
}

/// Stands for an object that is ignored.
pub(super) struct NoMembers;

impl<'a> Members<'a> for NoMembers {
    fn member(&mut self, _: &[u8]) -> Slot<'_, 'a> {
        Slot::Ignored
    }
}

impl<'a> Slot<'_, 'a> {
    #[inline(always)]
    pub(super) fn set(&mut self, scalar: Scalar<'a>) {
        match (self, scalar) {
            (Self::Text(slot), Scalar::Text(text)) => slot.0 = text,
            (Self::Number(slot), Scalar::Number(numeral)) => slot.0 = Some(numeral),
            (Self::Container(slot), scalar) => slot.set(scalar),
            _ => {}
        }
    }

    /// An object begins, and the result takes its members.
    #[inline(always)]
    pub(super) fn enter(&mut self) -> Option<&mut dyn Members<'a>> {
        let mut slot = match self {
            Self::Struct(members) => return Some(*members),
            Self::Container(container) => container.enter(),
            _ => return None,
        };
        while let Slot::Container(container) = slot {
            slot = container.enter();
        }
        if let Slot::Struct(members) = slot { Some(members) } else { None }
    }
}
