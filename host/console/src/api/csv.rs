//! A page of rows, as JSON or as CSV that is safe to open in a spreadsheet.

use std::ops::Range;

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::ApiError;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Format {
    #[default]
    Json,
    Csv,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Page<T> {
    pub(super) rows: Vec<T>,
    /// Whether a greater `offset` gives more. In CSV, the header `X-Has-More` says.
    pub(super) has_more: bool,
}

/// The page and one row more, which shows whether there are more.
pub(super) fn with_next(page: &Range<usize>) -> Range<usize> {
    page.start..page.end + 1
}

impl<T: Serialize + Default> Page<T> {
    /// From the rows [`with_next`].
    pub(super) fn of(rows: impl IntoIterator<Item = T>, page: &Range<usize>) -> Self {
        let mut rows = rows.into_iter();
        Self { rows: rows.by_ref().take(page.len()).collect(), has_more: rows.next().is_some() }
    }

    /// In CSV the `leading` columns come first, and then the others by name.
    pub(super) fn answer(self, format: Option<Format>, leading: &[&str]) -> Result<Response, ApiError> {
        if format != Some(Format::Csv) {
            return Ok(Json(self).into_response());
        }
        let text = write(&self.rows, leading)
            .map_err(|error| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
        let headers = [
            (CONTENT_TYPE, "text/csv; charset=utf-8"),
            (CONTENT_DISPOSITION, "attachment; filename=spantap.csv"),
        ];
        Ok((headers, [("x-has-more", self.has_more.to_string())], text).into_response())
    }
}

fn write<T: Serialize + Default>(
    rows: &[T],
    leading: &[&str],
) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let blank = serde_json::to_value(T::default())?;
    let others = blank.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let columns =
        Vec::from_iter(leading.iter().copied().chain(others.filter(|name| !leading.contains(name))));
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    writer.write_record(&columns)?;
    for row in rows {
        let row = serde_json::to_value(row)?;
        writer.write_record(columns.iter().map(|name| cell(&row[name])))?;
    }
    Ok(writer.into_inner()?)
}

/// An apostrophe goes before whatever a spreadsheet would run: at the start of a text, and after each
/// character at which one in some locale starts a new cell.
fn cell(value: &Value) -> String {
    let Value::String(text) = value else {
        return if value.is_null() { String::new() } else { value.to_string() };
    };
    let is_formula = |part: &str| {
        let part = part.trim_start_matches(|first: char| first.is_whitespace() || first == '"');
        part.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    text.split_inclusive([';', '\t', '\r', '\n'])
        .flat_map(|part| [if is_formula(part) { "'" } else { "" }, part])
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_text_starts_a_formula() {
        let cells =
            [json!("=1+1"), json!(" @a"), json!("a;-2\n\"+3"), json!("gpt-5"), json!(-2), json!(null)];
        assert_eq!(cells.map(|it| cell(&it)), ["'=1+1", "' @a", "a;'-2\n'\"+3", "gpt-5", "-2", ""]);
    }
}
