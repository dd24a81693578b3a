//! Seeded text, as JSON strings.

pub(crate) const ENGLISH: &str = "the of and to in is that for it with as this function returns value error file test \
    should because when request model stream each after before which there would change between";
/// Dense in quotes, backslashes, brackets and line ends.
pub(crate) const CODE: &str = "fn let if return match self.items[0] {\n }\n (x, y); \"name\": \"value\", \\n \t\t => \
    println!(\"{}\", import from class def None\n // path/to/file.rs:12 &mut Vec<u8>";
pub(crate) const JAPANESE: &str =
    "今日は 天気が 良いので 散歩に 行きます。 関数は 値を 返します、 エラー 要求 応答";

pub(crate) struct Prose(fastrand::Rng);

impl Prose {
    pub(crate) fn new() -> Self {
        Self(fastrand::Rng::with_seed(1))
    }

    /// A quoted string of at least `bytes` bytes, from the words of `vocabulary`.
    pub(crate) fn quoted(&mut self, vocabulary: &str, bytes: usize) -> String {
        let words: Vec<_> = vocabulary.split(' ').collect();
        let mut text = String::new();
        while text.len() < bytes {
            text.extend([" ", words[self.0.usize(..words.len())]]);
        }
        serde_json::Value::from(text).to_string()
    }

    /// `count` messages of a role and a text, joined with commas.
    pub(crate) fn messages(&mut self, vocabulary: &str, count: usize, bytes: usize) -> String {
        let role = |n: usize| if n == 0 { "system" } else { ["assistant", "user"][n % 2] };
        list(count, |n| format!(r#"{{"role":"{}","content":{}}}"#, role(n), self.quoted(vocabulary, bytes)))
    }

    pub(crate) fn fraction(&mut self) -> f32 {
        self.0.f32() - 0.5
    }
}

/// `count` items, joined with commas.
pub(crate) fn list(count: usize, item: impl FnMut(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}
