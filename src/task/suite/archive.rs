//! Reads the files out of a download: a zip or tar archive, perhaps with others inside it.
//!
//! Nothing is unpacked to disk, and no name in an archive is used as a path.

use crate::util::{text, user_file};
use anyhow::{Context, Result, ensure};
use std::io::{Cursor, Read};
use std::path::Path;

pub const MAX_ARCHIVE_BYTES: usize = 64 << 20;
const MAX_UNPACKED_BYTES: u64 = 128 << 20;
const MAX_ENTRIES: usize = 10_000;
const MAX_DEPTH: usize = 4;
/// crackmes.one locks every download with this.
const PASSWORD: &[u8] = b"crackmes.one";

/// A file that is no archive.
#[derive(Debug)]
pub struct Member {
    /// The names of the archives that lead to it, and its own.
    pub label: String,
    pub bytes: Vec<u8>,
}

impl Member {
    /// Whether it is an archive of a kind that cannot be read here.
    pub fn is_sealed(&self) -> bool {
        self.bytes.starts_with(b"7z\xbc\xaf") || self.bytes.starts_with(b"Rar!\x1a")
    }
}

/// A file that is no archive is its own only member.
pub fn members(label: &str, bytes: Vec<u8>) -> Result<Vec<Member>> {
    let mut reader = Reader::default();
    reader.add(label.to_owned(), bytes, 0)?;
    Ok(reader.members)
}

#[derive(Default)]
struct Reader {
    members: Vec<Member>,
    entries: usize,
    unpacked_bytes: u64,
    /// Whether a limit was broken or a path escapes.
    is_hostile: bool,
}

impl Reader {
    fn add(&mut self, label: String, bytes: Vec<u8>, depth: usize) -> Result<()> {
        let inner = if bytes.starts_with(b"PK\x03\x04") {
            self.unzip(&bytes)
        } else if bytes.starts_with(b"\x1f\x8b") {
            let contents = self.read(flate2::read::GzDecoder::new(&bytes[..]));
            contents.map(|contents| vec![(String::new(), contents)])
        } else if bytes.get(257..262) == Some(b"ustar") {
            self.untar(&bytes)
        } else {
            self.members.push(Member { label, bytes });
            return Ok(());
        };
        // An inner archive may be a solution under a password of its own.
        if inner.is_err() && depth > 0 && !self.is_hostile {
            self.members.push(Member { label, bytes });
            return Ok(());
        }
        ensure!(depth < MAX_DEPTH, "{label}: archives are nested more than {MAX_DEPTH} deep");
        for (name, contents) in inner.with_context(|| label.clone())? {
            let label = format!("{label}/{}", text::one_line(name));
            self.add(label.trim_end_matches('/').to_owned(), contents, depth + 1)?;
        }
        Ok(())
    }

    fn unzip(&mut self, bytes: &[u8]) -> Result<Vec<(String, Vec<u8>)>> {
        let (mut archive, mut files) = (zip::ZipArchive::new(Cursor::new(bytes))?, Vec::new());
        for index in 0..archive.len() {
            let entry = archive.by_index_decrypt(index, PASSWORD);
            let entry = entry.context("cannot be read; unpack it yourself, and give its files")?;
            let name = entry.name()?.into_owned();
            self.admit(&name)?;
            files.push((name, self.read(entry)?));
        }
        Ok(files)
    }

    fn untar(&mut self, bytes: &[u8]) -> Result<Vec<(String, Vec<u8>)>> {
        let mut files = Vec::new();
        for entry in tar::Archive::new(bytes).entries()? {
            let entry = entry?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            self.admit(&name)?;
            files.push((name, self.read(entry)?));
        }
        Ok(files)
    }

    /// A path that escapes could do no harm here, but no honest archive has one.
    fn admit(&mut self, name: &str) -> Result<()> {
        self.entries += 1;
        let stays_inside =
            user_file::stays_inside(Path::new(&name.replace('\\', "/"))) || name == "./";
        self.is_hostile = self.entries > MAX_ENTRIES || !stays_inside;
        ensure!(self.entries <= MAX_ENTRIES, "holds more than {MAX_ENTRIES} files");
        ensure!(stays_inside, "the path {name:?} escapes the archive; do not trust this file");
        Ok(())
    }

    /// The sizes that an archive states may be lies, so the bytes themselves are counted.
    fn read(&mut self, source: impl Read) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let room = MAX_UNPACKED_BYTES - self.unpacked_bytes;
        let read = source.take(room + 1).read_to_end(&mut bytes);
        self.unpacked_bytes += bytes.len() as u64;
        self.is_hostile = self.unpacked_bytes > MAX_UNPACKED_BYTES;
        ensure!(
            !self.is_hostile,
            "unpacks to more than {} MiB, as a zip bomb does",
            MAX_UNPACKED_BYTES >> 20
        );
        read.context("it is damaged")?;
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;
    use zip::unstable::write::FileOptionsExt;
    use zip::write::SimpleFileOptions;

    fn zip_with(options: SimpleFileOptions, files: &[(&str, &[u8])]) -> Vec<u8> {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in files {
            archive.start_file(name, options).unwrap();
            archive.write_all(bytes).unwrap();
        }
        archive.finish().unwrap().into_inner()
    }

    fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
        zip_with(Default::default(), files)
    }

    fn locked(password: &'static [u8], files: &[(&str, &[u8])]) -> Vec<u8> {
        zip_with(SimpleFileOptions::default().with_deprecated_encryption(password).unwrap(), files)
    }

    #[test]
    fn files_are_found_behind_the_password_and_in_inner_archives() {
        let mut tar =
            tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
        let mut header = tar::Header::new_gnu();
        header.set_size(1);
        tar.append_data(&mut header, "d/a", &b"1"[..]).unwrap();
        let tar = tar.into_inner().unwrap().finish().unwrap();
        let outer = locked(PASSWORD, &[("t.tgz", &tar), ("z.zip", &zip(&[("b", b"2")]))]);
        let found = members("x", outer).unwrap();
        let found: Vec<_> = found.iter().map(|member| (&*member.label, &*member.bytes)).collect();
        assert_eq!(found, [("x/t.tgz/d/a", &b"1"[..]), ("x/z.zip/b", b"2")]);
    }

    #[test]
    fn an_inner_archive_that_cannot_be_read_hides_no_other_file() {
        let outer = zip(&[("solution.zip", &locked(b"other", &[("a", b"1")])), ("b", b"2")]);
        assert_eq!(members("x", outer).unwrap()[1].bytes, b"2");
    }

    #[test]
    fn a_hostile_or_unreadable_archive_is_named() {
        let megabyte = zip(&[("zeros", &vec![0; 1 << 20])]);
        let names: Vec<_> = (0..130).map(|number| number.to_string()).collect();
        let bomb: Vec<_> = names.iter().map(|name| (name.as_str(), &megabyte[..])).collect();
        let nested = (0..5).fold(b"x".to_vec(), |inner, _| zip(&[("z", &inner)]));
        for (archive, cause) in [
            (zip(&bomb), "zip bomb"),
            (nested, "nested more than 4 deep"),
            (zip(&[("../a", b"")]), "\"../a\" escapes"),
            (zip(&[("/etc/a", b"")]), "escapes"),
            (zip(&[("d\\..\\..\\a", b"")]), "escapes"),
            (locked(b"other", &[("a", b"1")]), "unpack it yourself"),
            (megabyte[..60].to_vec(), "invalid Zip archive"),
        ] {
            let error = format!("{:#}", members("x.zip", archive).unwrap_err());
            assert!(error.starts_with("x.zip") && error.contains(cause), "{cause}: {error}");
        }
    }
}
