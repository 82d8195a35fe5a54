//! Zip archives with a limit on their uncompressed size, as in `.xlsx` and `.npz` files.

use std::io::{Cursor, Read};

use zip::ZipArchive;

use crate::error::ReadErrorKind;

/// A zip archive in memory.
pub(crate) struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// The name of the file format, for errors.
    format: &'static str,
}

impl<'a> Archive<'a> {
    /// Opens `bytes`, whose members must declare at most `max_uncompressed_bytes` in total.
    pub(crate) fn new(
        bytes: &'a [u8],
        format: &'static str,
        max_uncompressed_bytes: u64,
    ) -> Result<Archive<'a>, ReadErrorKind> {
        let mut zip = ZipArchive::new(Cursor::new(bytes))
            .map_err(|error| ReadErrorKind::from_malformed_file(format, error))?;
        let declared_bytes = (0..zip.len())
            .filter_map(|index| zip.by_index_raw(index).ok().map(|member| member.size()))
            .fold(0, u64::saturating_add);
        if declared_bytes > max_uncompressed_bytes {
            return Err(ReadErrorKind::Limit {
                what: "the archive's uncompressed size in bytes",
                limit: max_uncompressed_bytes,
            });
        }
        Ok(Archive { zip, format })
    }

    pub(crate) fn list_member_names(&mut self) -> Vec<String> {
        (0..self.zip.len())
            .filter_map(|index| Some(self.zip.by_index_raw(index).ok()?.name().ok()?.to_string()))
            .collect()
    }

    /// Returns the content of the member `name`, truncated to its declared size.
    pub(crate) fn read_member(&mut self, name: &str) -> Result<Vec<u8>, ReadErrorKind> {
        let format = self.format;
        let member = self.zip.by_name(name).map_err(|_| {
            ReadErrorKind::from_malformed_file(format, format_args!("it has no `{name}`"))
        })?;
        let declared_bytes = member.size();
        let mut content = Vec::new();
        member
            .take(declared_bytes)
            .read_to_end(&mut content)
            .map_err(|error| ReadErrorKind::from_malformed_file(format, error))?;
        Ok(content)
    }

    /// Decompresses every member, and checks that none exceeds its declared size.
    pub(crate) fn verify_member_sizes(&mut self) -> Result<(), ReadErrorKind> {
        let format = self.format;
        for index in 0..self.zip.len() {
            let member = self
                .zip
                .by_index(index)
                .map_err(|error| ReadErrorKind::from_malformed_file(format, error))?;
            let declared_bytes = member.size();
            let actual_bytes =
                std::io::copy(&mut member.take(declared_bytes + 1), &mut std::io::sink())
                    .map_err(|error| ReadErrorKind::from_malformed_file(format, error))?;
            if actual_bytes > declared_bytes {
                let reason = format_args!("a member exceeds its declared {declared_bytes} bytes");
                return Err(ReadErrorKind::from_malformed_file(format, reason));
            }
        }
        Ok(())
    }
}
