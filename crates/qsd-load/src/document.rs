//! TOML documents, and errors that underline a span of one.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use qsd_io::ReadErrorKind;
use qsd_models::ModelError;
use serde::de::DeserializeOwned;

use crate::error::LoadError;

/// The size limit of a model or configuration file.
const MAX_DOCUMENT_BYTES: u64 = 16 << 20;

/// Returns the bytes of the file at `path`.
///
/// # Errors
/// [`LoadError::Read`] if it cannot be read, or has more than `max_bytes`.
pub fn read_file_within_limit(path: &Path, max_bytes: u64) -> Result<Vec<u8>, LoadError> {
    if std::fs::metadata(path).is_ok_and(|metadata| metadata.len() > max_bytes) {
        let kind =
            ReadErrorKind::Limit { what: "the size of this file in bytes", limit: max_bytes };
        return Err(LoadError::from_read_error(path, kind));
    }
    std::fs::read(path).map_err(|error| LoadError::from_read_error(path, ReadErrorKind::Io(error)))
}

/// Returns `value` as text, without quotes if it is a string. TOML lets a name be written as a
/// number.
pub(crate) fn format_value(value: &toml::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The text of a TOML file, with its path.
#[derive(Clone, Debug)]
pub struct Document {
    path: PathBuf,
    text: Arc<str>,
}

impl Document {
    /// Returns a document with this `text`. Paths within it are relative to `path`.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Document {
        Document { path: path.into(), text: text.into().into() }
    }

    /// Reads the file at `path`.
    ///
    /// # Errors
    /// [`LoadError::Read`] if it cannot be read, or is larger than 16 MiB.
    pub fn from_file(path: &Path) -> Result<Document, LoadError> {
        let bytes = read_file_within_limit(path, MAX_DOCUMENT_BYTES)?;
        Ok(Document::new(path, qsd_io::decode_text(&bytes)))
    }

    /// Returns the document's path.
    pub fn get_path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn get_text(&self) -> &str {
        &self.text
    }

    /// Returns the location of a `path` that is relative to the document.
    pub fn resolve_path(&self, path: &Path) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(path)
    }

    /// Deserializes the document as a `T`.
    ///
    /// # Errors
    /// [`LoadError::Document`] if it is not valid TOML, or not a `T`.
    pub fn parse_toml<T: DeserializeOwned>(&self) -> Result<T, LoadError> {
        toml::from_str(&self.text)
            .map_err(|error| self.create_span_error(error.span(), error.message()))
    }

    /// Locates an `error` of the population model that this document defines: at its span, or at
    /// the override that caused it.
    pub fn locate_model_error(&self, error: ModelError) -> LoadError {
        match (&error.span, &error.parameter) {
            (None, Some(parameter)) => LoadError::InvalidOverride {
                parameter: parameter.clone(),
                reason: error.to_string(),
            },
            _ => self.create_span_error(error.span.clone(), error),
        }
    }

    /// Returns an error with `message` that underlines the bytes in `span`.
    pub fn create_span_error(
        &self,
        span: impl Into<Option<Range<usize>>>,
        message: impl ToString,
    ) -> LoadError {
        let path = self.path.display().to_string();
        let is_in_text =
            |span: &Range<usize>| *span != (0..0) && self.text.get(span.clone()).is_some();
        let excerpt = match span.into().filter(is_in_text) {
            Some(span) => {
                let annotation = AnnotationKind::Primary.span(span);
                let snippet = Snippet::source(&*self.text).path(&path).annotation(annotation);
                Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)])
            }
            None => format!(" --> {path}"),
        };
        LoadError::Document { message: message.to_string(), excerpt }
    }
}
