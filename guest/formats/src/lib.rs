//! Payload formats that several providers carry. Guests share them here, since one guest cannot
//! depend on another: both would export the contract.

pub mod anthropic;
pub mod error;
pub mod openai;
pub mod tools;

/// Declares structs of [`loose`](spantap_guest::loose) fields, any of which may be absent.
#[macro_export]
macro_rules! payload {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident $(<$a:lifetime>)? { $($fields:tt)* })*) => {$(
        $crate::payload!(@one [$(#[$meta])*] $vis $name [$($a)?] { $($fields)* });
    )*};
    (@one [$($meta:tt)*] $vis:vis $name:ident [] $fields:tt) => {
        #[derive(Default, serde::Deserialize)]
        #[serde(default)]
        $($meta)*
        $vis struct $name $fields
    };
    (@one [$($meta:tt)*] $vis:vis $name:ident [$a:lifetime] $fields:tt) => {
        #[derive(Default, serde::Deserialize)]
        #[serde(default, bound(deserialize = "'de: 'a"))]
        $($meta)*
        $vis struct $name<$a> $fields
    };
}
