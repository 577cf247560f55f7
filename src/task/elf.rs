//! Tells whether Linux on x86 would load a file.
//!
//! CrackMes often damage the fields that only analysis tools read, and ELF libraries refuse such
//! files. So this looks at no more than the kernel does.

use anyhow::{Context, Result, bail, ensure};

const PAGE_BYTES: u64 = 4096;
const LOAD_SEGMENT: u64 = 1;

/// Where one word size keeps the fields that matter.
struct Layout {
    word_bytes: u64,
    table_offset: u64,
    /// The number of entries follows it.
    entry_size: u64,
    entry_bytes: u64,
}

const I386: Layout = Layout { word_bytes: 4, table_offset: 28, entry_size: 42, entry_bytes: 32 };
const X86_64: Layout = Layout { word_bytes: 8, table_offset: 32, entry_size: 54, entry_bytes: 56 };

/// The platform of a program that would load.
pub fn platform(file: &[u8]) -> Result<&'static str> {
    identify(file).context("not an x86 Linux ELF program")
}

fn identify(file: &[u8]) -> Result<&'static str> {
    match file {
        [0x7f, b'E', b'L', b'F', ..] => {}
        [b'M', b'Z', ..] => bail!("it is for Windows"),
        [b'P', b'K', ..] => bail!("it is a zip file; unpack it"),
        [b'#', b'!', ..] => bail!("it is a script"),
        _ => bail!("it has no ELF header"),
    }
    const CUT_SHORT: &str = "it is cut short; get a whole copy";
    let field = |offset: u64, length: u64| {
        let bytes = file.get(offset as usize..).and_then(|rest| rest.get(..length as usize));
        let number =
            |bytes: &[u8]| bytes.iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte));
        bytes.map(number).context(CUT_SHORT)
    };
    let (platform, layout) = match field(18, 2)? {
        3 => ("linux-i386", I386),
        62 => ("linux-x86_64", X86_64),
        _ => bail!("it is for another processor"),
    };
    // NetBSD, Solaris, FreeBSD and OpenBSD. Linux would start such a file, and it would crash.
    ensure!(![2, 6, 9, 12].contains(&field(7, 1)?), "it is for another operating system");
    ensure!([2, 3].contains(&field(16, 2)?), "it is an object file or a core dump");
    ensure!(field(16, 2)? == 2 || field(24, layout.word_bytes)? != 0, "it is a library");

    let (table, count) =
        (field(layout.table_offset, layout.word_bytes)?, field(layout.entry_size + 2, 2)?);
    let is_sound = field(layout.entry_size, 2)? == layout.entry_bytes && count > 0;
    ensure!(is_sound, "its program headers are damaged");
    field(table, count * layout.entry_bytes)?;
    for entry in (0..count).map(|index| table + index * layout.entry_bytes) {
        let word = |index| field(entry + index * layout.word_bytes, layout.word_bytes);
        let (start, length) = (word(1)?, word(4)?);
        let is_there =
            start.saturating_add(length) <= (file.len() as u64).next_multiple_of(PAGE_BYTES);
        ensure!(field(entry, 4)? != LOAD_SEGMENT || length == 0 || is_there, CUT_SHORT);
    }
    Ok(platform)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn program() -> Vec<u8> {
        std::fs::read("/bin/true").unwrap()
    }

    fn changed(offset: usize, byte: u8) -> Vec<u8> {
        let mut file = program();
        file[offset] = byte;
        file
    }

    #[test]
    fn what_would_not_load_is_named() {
        for (file, cause) in [
            (Vec::new(), "no ELF header"),
            (b"MZ\x90".into(), "Windows"),
            (b"#!/bin/sh".into(), "script"),
            (changed(18, 183), "another processor"),
            (changed(7, 9), "another operating system"),
            (changed(16, 1), "object file"),
            (changed(54, 1), "damaged"),
            ([&program()[..24], &[0; 8], &program()[32..]].concat(), "a library"),
            (program()[..100].into(), "cut short"),
            (program()[..5000].into(), "cut short"),
        ] {
            let error = format!("{:#}", platform(&file).unwrap_err());
            assert!(error.contains(cause), "{cause}: {error}");
        }
    }

    #[test]
    fn damage_that_the_kernel_ignores_is_allowed() {
        // The class, the byte order and the section table.
        for offset in [4, 5, 43] {
            assert_eq!(platform(&changed(offset, 0x55)).unwrap(), "linux-x86_64");
        }
    }

    proptest! {
        #![proptest_config(crate::util::seeded::properties())]
        #[test]
        fn no_header_causes_a_panic(changes: Vec<(u8, u8)>, length in 0..2000usize) {
            let mut file = program();
            for (offset, byte) in changes.into_iter().take(8) {
                file[usize::from(offset)] = byte;
            }
            prop_assert!(length >= 64 || platform(&file[..length]).is_err());
            let _ = platform(&file[..length]);
        }
    }
}
