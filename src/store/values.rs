//! The values that pass to and from SQL, alike for both databases.
//! A column of the wrong kind is an error, never a default.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

use super::{Error, Result};

/// Nulls keep their type, which PostgreSQL needs.
pub enum Arg<'a> {
    Int(i64),
    Real(f64),
    Text(Option<Cow<'a, str>>),
    Blob(&'a [u8]),
}

macro_rules! args {
    ($($value:expr),* $(,)?) => { &[$($crate::store::values::Arg::from($value)),*] };
}
pub(super) use args;

macro_rules! conversions {
    ($($from:ty => |$value:ident| $arg:expr;)*) => {
        $(impl<'a> From<$from> for Arg<'a> {
            fn from($value: $from) -> Self { $arg }
        })*
    };
}

conversions! {
    i64 => |value| Self::Int(value);
    u32 => |value| Self::Int(value.into());
    bool => |value| Self::Int(value.into());
    f64 => |value| Self::Real(value);
    &'a [u8] => |value| Self::Blob(value);
    // PostgreSQL cannot hold a NUL in text.
    &'a str => |value| Self::Text(Some(if value.contains('\0') { value.replace('\0', "\u{fffd}").into() } else { value.into() }));
    &'a String => |value| value.as_str().into();
    String => |value| Self::Text(Some(if value.contains('\0') { value.replace('\0', "\u{fffd}") } else { value }.into()));
    Option<&'a str> => |value| value.map_or(Self::Text(None), Self::from);
}

pub enum Cell {
    Null,
    Int(i64),
    Real(f64),
    Text(String),
    Blob(Vec<u8>),
}

/// A column that holds JSON.
pub struct Json<T>(pub T);

pub trait FromCell: Sized {
    fn from_cell(cell: Cell) -> Result<Self>;
}

macro_rules! cells {
    ($($to:ty: $($pattern:pat => $value:expr),*;)*) => {
        $(impl FromCell for $to {
            fn from_cell(cell: Cell) -> Result<Self> {
                match cell {
                    $($pattern => Ok($value),)*
                    _ => Err(Error::Corrupt(concat!("a column is not ", stringify!($to)).into())),
                }
            }
        })*
    };
}

cells! {
    i64: Cell::Int(value) => value;
    u32: Cell::Int(value) => value as u32;
    bool: Cell::Int(value) => value != 0;
    f64: Cell::Real(value) => value, Cell::Int(value) => value as f64;
    String: Cell::Text(value) => value;
    Vec<u8>: Cell::Blob(value) => value;
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: Cell) -> Result<Self> {
        if let Cell::Null = cell { Ok(None) } else { T::from_cell(cell).map(Some) }
    }
}

impl<T: DeserializeOwned> FromCell for Json<T> {
    fn from_cell(cell: Cell) -> Result<Self> {
        serde_json::from_str(&String::from_cell(cell)?).map(Json).map_err(|error| Error::Corrupt(error.to_string()))
    }
}

pub trait FromRow: Sized {
    fn from_row(row: Vec<Cell>) -> Result<Self>;
}

impl<T: FromCell> FromRow for T {
    fn from_row(row: Vec<Cell>) -> Result<Self> {
        T::from_cell(row.into_iter().next().unwrap_or(Cell::Null))
    }
}

macro_rules! rows {
    ($(($($column:ident)*))*) => {
        $(impl<$($column: FromCell),*> FromRow for ($($column,)*) {
            fn from_row(row: Vec<Cell>) -> Result<Self> {
                let mut cells = row.into_iter();
                Ok(($($column::from_cell(cells.next().unwrap_or(Cell::Null))?,)*))
            }
        })*
    };
}

rows!((A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G H) (A B C D E F G H I J K));

/// The placeholders and arguments for `IN (...)`. The count is rounded up, so that few statements are prepared.
pub fn any_of<'a>(values: impl IntoIterator<Item = &'a String>) -> (String, Vec<Arg<'a>>) {
    let mut arguments: Vec<Arg> = values.into_iter().map(Arg::from).collect();
    arguments.resize_with(arguments.len().next_power_of_two(), || Arg::Text(None));
    (format!("(?{})", ",?".repeat(arguments.len() - 1)), arguments)
}
