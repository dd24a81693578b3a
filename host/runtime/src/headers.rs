//! Reading headers from wherever a proxy keeps them.

/// The headers of a request or a response.
pub trait Headers {
    /// Each name, in any letter case, and its value.
    fn each(&self) -> impl Iterator<Item = (&str, &[u8])>;

    /// The first value of a header. `name` is in lower case.
    fn get(&self, name: &str) -> Option<&[u8]> {
        self.each().find(|(known, _)| is_same_name(known, name)).map(|(_, value)| value)
    }
}

impl Headers for http::HeaderMap {
    fn each(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.iter().map(|(name, value)| (name.as_str(), value.as_bytes()))
    }

    fn get(&self, name: &str) -> Option<&[u8]> {
        self.get(name).map(http::HeaderValue::as_bytes)
    }
}

macro_rules! headers_in_pairs {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<N: AsRef<str>, V: AsRef<[u8]>, $($generics)*> Headers for $type {
            fn each(&self) -> impl Iterator<Item = (&str, &[u8])> {
                self.iter().map(|(name, value)| (name.as_ref(), value.as_ref()))
            }
        }
    )*};
}

headers_in_pairs!([] [(N, V)], [] Vec<(N, V)>, [const LEN: usize] [(N, V); LEN]);

/// Most names come in lower case, and an exact comparison is several times as quick.
#[inline(always)]
pub(crate) fn is_same_name(a: &str, b: &str) -> bool {
    a.len() == b.len() && (a == b || a.eq_ignore_ascii_case(b))
}

pub(crate) fn text<'a>(headers: &'a (impl Headers + ?Sized), name: &str) -> Option<&'a str> {
    str::from_utf8(headers.get(name)?).ok().map(str::trim)
}

/// Whether a header of this name may hold a credential, and so is never read. It errs towards yes.
pub(crate) fn is_credential(name: &str) -> bool {
    let hints = ["auth", "cookie", "credential", "key", "password", "secret", "signature", "jwt"];
    // `x-amz-security-token` is one, and `x-amzn-bedrock-input-token-count` is not.
    hints.iter().any(|hint| name.contains(hint)) || name.ends_with("token") || may_hold_query(name)
}

/// Envoy keeps the query string, where keys travel too, in `:path` and `x-envoy-original-path`.
pub(crate) fn may_hold_query(name: &str) -> bool {
    ["path", "uri", "url"].iter().any(|end| name.ends_with(end))
}
