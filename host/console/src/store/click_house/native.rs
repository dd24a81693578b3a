//! Inserting by columns, in the format `Native`, which the server reads in a fraction of the time of rows.
//!
//! The client's own writer of it cannot compress, holds a copy of all rows, and sends each long text apart.

use std::mem::replace;

use clickhouse::Client;
use clickhouse::error::Result;
use spantap_model::Text;

use crate::store::Table;

const FRAME_BYTES: usize = 256 << 10;

/// The rows are one block, which the server stores whole or not at all in each partition.
pub(super) async fn insert<T: Table>(client: &Client, table: &str, rows: &[T]) -> Result<()> {
    let Some(first) = rows.first() else { return Ok(()) };
    let statement = format!("INSERT INTO {table} ({}) FORMAT Native", T::COLUMNS.join(", "));
    let (mut insert, mut frame) = (client.insert_formatted_with(statement), new_frame());
    write_length(T::COLUMNS.len(), &mut frame);
    write_length(rows.len(), &mut frame);
    for (name, field) in T::COLUMNS.iter().zip(T::FIELDS) {
        write_text(name, &mut frame);
        write_text(&field(first).kind(), &mut frame);
        if field(first).is_null().is_some() {
            frame.extend(rows.iter().map(|row| u8::from(field(row).is_null() == Some(true))));
        }
        for row in rows {
            if frame.len() >= FRAME_BYTES {
                insert.send(replace(&mut frame, new_frame()).into()).await?;
            }
            field(row).write(&mut frame);
        }
    }
    insert.send(frame.into()).await?;
    insert.end().await
}

/// With room for the value that fills it.
fn new_frame() -> Vec<u8> {
    Vec::with_capacity(FRAME_BYTES + FRAME_BYTES / 16)
}

/// A value in a column.
pub(crate) trait Native {
    /// The column's type.
    fn kind(&self) -> String;

    fn write(&self, frame: &mut Vec<u8>);

    /// `None` if the column can have no nulls.
    fn is_null(&self) -> Option<bool> {
        None
    }
}

impl<T: Native + Copy + Default> Native for Option<T> {
    fn kind(&self) -> String {
        format!("Nullable({})", T::default().kind())
    }

    fn write(&self, frame: &mut Vec<u8>) {
        self.unwrap_or_default().write(frame);
    }

    fn is_null(&self) -> Option<bool> {
        Some(self.is_none())
    }
}

macro_rules! native {
    ($($type:ty as $kind:literal: |$value:ident, $frame:ident| $write:expr,)*) => {$(
        impl Native for $type {
            fn kind(&self) -> String {
                $kind.into()
            }

            fn write(&self, $frame: &mut Vec<u8>) {
                let $value = self;
                $write;
            }
        }
    )*};
}

native! {
    bool as "Bool": |flag, frame| frame.push(u8::from(*flag)),
    i8 as "Int8": |number, frame| frame.extend(number.to_le_bytes()),
    u32 as "UInt32": |number, frame| frame.extend(number.to_le_bytes()),
    i64 as "Int64": |number, frame| frame.extend(number.to_le_bytes()),
    f64 as "Float64": |number, frame| frame.extend(number.to_le_bytes()),
    String as "String": |text, frame| write_text(text, frame),
    Text as "String": |text, frame| write_text(text, frame),
}

fn write_text(text: &str, frame: &mut Vec<u8>) {
    write_length(text.len(), frame);
    frame.extend_from_slice(text.as_bytes());
}

fn write_length(length: usize, frame: &mut Vec<u8>) {
    // Protobuf's lengths have the same form. It fails only for a buffer that cannot grow.
    let _ = prost::encode_length_delimiter(length, frame);
}
