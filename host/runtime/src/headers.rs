//! Reading headers from wherever a proxy keeps them.

/// The headers of a request or a response.
pub trait Headers {
    /// The first value of a header. `name` is in lower case, and must match in any case.
    fn get(&self, name: &str) -> Option<&[u8]>;
}

impl Headers for http::HeaderMap {
    fn get(&self, name: &str) -> Option<&[u8]> {
        self.get(name).map(http::HeaderValue::as_bytes)
    }
}

impl<N: AsRef<str>, V: AsRef<[u8]>> Headers for [(N, V)] {
    fn get(&self, name: &str) -> Option<&[u8]> {
        self.iter()
            .find(|(known, _)| known.as_ref().eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_ref())
    }
}

impl<N: AsRef<str>, V: AsRef<[u8]>, const LEN: usize> Headers for [(N, V); LEN] {
    fn get(&self, name: &str) -> Option<&[u8]> {
        Headers::get(self.as_slice(), name)
    }
}

impl<N: AsRef<str>, V: AsRef<[u8]>> Headers for Vec<(N, V)> {
    fn get(&self, name: &str) -> Option<&[u8]> {
        Headers::get(self.as_slice(), name)
    }
}

pub(crate) fn text<'a>(headers: &'a (impl Headers + ?Sized), name: &str) -> Option<&'a str> {
    str::from_utf8(headers.get(name)?).ok().map(str::trim)
}

/// Whether a header of this name may hold a credential, and so is never read. It errs towards yes.
pub(crate) fn is_credential(name: &str) -> bool {
    let hints = ["auth", "cookie", "credential", "key", "password", "secret", "signature", "jwt"];
    // `x-amz-security-token` is one, and `x-amzn-bedrock-input-token-count` is not. Envoy keeps the
    // query string, where keys travel too, in `:path` and `x-envoy-original-path`.
    hints.iter().any(|hint| name.contains(hint))
        || ["token", "path", "uri", "url"].iter().any(|end| name.ends_with(end))
}
