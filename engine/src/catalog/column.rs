//! A column's definition.

use serde::{Deserialize, Serialize};

use crate::common::ColumnType;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Column {
    pub name: String,
    /// The column's name in the Parquet files. It outlasts a rename, so that no file needs rewriting.
    pub stored_as: String,
    #[serde(rename = "type")]
    pub data_type: ColumnType,
    pub nullable: bool,
    /// The SQL expression that fills the column when an insert leaves it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// Its type was taken from the values of a file, and nobody has declared it since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_guessed: bool,
    /// In that type, some value is shown otherwise than its file had it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_respelt: bool,
}

impl Column {
    pub fn new(name: String, data_type: ColumnType) -> Self {
        Self {
            stored_as: name.clone(),
            name,
            data_type,
            nullable: true,
            default: None,
            is_guessed: false,
            is_respelt: false,
        }
    }
}
