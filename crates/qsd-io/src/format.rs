//! File formats, and their selection by extension.

use std::path::Path;

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A table, an edge list or Matrix Market, distinguished by content.
    Text,
    /// Matrix Market.
    MatrixMarket,
    /// PRISM's or Storm's explicit transitions.
    Tra,
    /// An Excel workbook.
    Xlsx,
    /// A NumPy array.
    Npy,
    /// A SciPy sparse matrix, or an archive of one NumPy array.
    Npz,
}

impl Format {
    /// Returns the format for the extension of `path`; [`Format::Text`] if it is unknown.
    pub fn from_path(path: &Path) -> Format {
        match get_extension(path).as_str() {
            "mtx" | "mm" => Format::MatrixMarket,
            "tra" => Format::Tra,
            "xlsx" | "xlsm" => Format::Xlsx,
            "npy" => Format::Npy,
            "npz" => Format::Npz,
            _ => Format::Text,
        }
    }

    pub(crate) fn is_binary(self) -> bool {
        matches!(self, Format::Xlsx | Format::Npy | Format::Npz)
    }
}

/// Returns the extension of `path` in lower case, or an empty string if it has none.
pub fn get_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
