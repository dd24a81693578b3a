//! Statements that suit both databases.

/// A statement, or a part of one. Its text is the program's own: whatever a user wrote is a parameter.
#[derive(Debug, Clone, Default)]
pub(super) struct Sql {
    pub(super) text: String,
    /// One for each `?`.
    pub(super) parameters: Vec<String>,
}

impl Sql {
    pub(super) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), parameters: Vec::new() }
    }

    /// A subquery with the rows of all these.
    pub(super) fn union(selects: impl IntoIterator<Item = Self>) -> Self {
        let selects = selects.into_iter().reduce(|all, next| all.then(") UNION ALL (").append(next));
        Self::new("((").append(selects.unwrap_or_default()).then("))")
    }

    pub(super) fn then(mut self, text: impl AsRef<str>) -> Self {
        self.text.push_str(text.as_ref());
        self
    }

    pub(super) fn append(mut self, other: Self) -> Self {
        self.parameters.extend(other.parameters);
        self.then(other.text)
    }

    pub(super) fn value(mut self, value: &str) -> Self {
        self.parameters.push(value.to_owned());
        self.then("?")
    }

    /// A list in brackets, for `IN`.
    pub(super) fn values(mut self, values: &[String]) -> Self {
        self.parameters.extend_from_slice(values);
        self.then(format!("({})", vec!["?"; values.len()].join(", ")))
    }

    /// A list in brackets, for `IN`.
    pub(super) fn numbers(self, numbers: &[i64]) -> Self {
        let numbers: Vec<_> = numbers.iter().map(i64::to_string).collect();
        self.then(format!("({})", numbers.join(",")))
    }
}
