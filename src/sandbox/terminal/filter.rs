//! Lets a guest draw on the user's terminal, and do nothing else with it.
//!
//! Sequences are parsed and written anew, so only known ones get out. Those that set the title or
//! the clipboard, or make the terminal type an answer, are not among them.

use std::fmt::Write;
use vte::{Params, Parser, Perform};

/// Undoes all that a guest can leave behind: other screen, scroll region, colours, modes, line drawing.
pub const RESET: &str =
    "\x1b[?1047l\x1b7\x1b[r\x1b8\x1b[m\x1b[?25;7h\x1b[?1;12;2004l\x1b[4l\x1b>\x1b(B";

/// The final letters of the sequences that move the cursor, erase, scroll and colour.
const DRAWING: &str = "@ABCDEFGHIJKLMPSTXZ`bdfmrsu";
const INSERT_MODE: u16 = 4;
/// Cursor keys, wrapping, the cursor's look, the other screen and bracketed paste.
const PRIVATE_MODES: [u16; 9] = [1, 7, 12, 25, 47, 1047, 1048, 1049, 2004];

/// Serves one stream, which may be cut anywhere.
#[derive(Default)]
pub struct TerminalFilter(Parser);

impl TerminalFilter {
    pub fn pass(&mut self, bytes: &[u8]) -> String {
        let mut allowed = Allowed::default();
        // Given more at once, the parser can lose a character that follows one that was cut.
        for byte in bytes.chunks(1) {
            self.0.advance(&mut allowed, byte);
        }
        allowed.0
    }
}

#[derive(Default)]
struct Allowed(String);

impl Perform for Allowed {
    fn print(&mut self, character: char) {
        if !character.is_control() {
            self.0.push(character);
        }
    }

    fn execute(&mut self, byte: u8) {
        if b"\x07\x08\t\n\r".contains(&byte) {
            self.0.push(byte.into());
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, marks: &[u8], is_cut: bool, action: char) {
        let all_among =
            |modes: &[u16]| parameters.iter().flatten().all(|mode| modes.contains(mode));
        let is_allowed = match (marks, action) {
            (b"", 'h' | 'l') => all_among(&[INSERT_MODE]),
            (b"?", 'h' | 'l') => all_among(&PRIVATE_MODES),
            // With more parameters it starts mouse tracking.
            (b"", 'T') => parameters.len() == 1,
            (b"", _) => DRAWING.contains(action),
            _ => false,
        };
        if is_allowed && !is_cut {
            let group =
                |numbers: &[u16]| Vec::from_iter(numbers.iter().map(u16::to_string)).join(":");
            let numbers = Vec::from_iter(parameters.iter().map(group)).join(";");
            let _ = write!(self.0, "\x1b[{}{numbers}{action}", marks.escape_ascii());
        }
    }

    fn esc_dispatch(&mut self, marks: &[u8], _: bool, action: u8) {
        if matches!(
            (marks, action),
            (b"", b'7' | b'8' | b'D' | b'E' | b'M' | b'=' | b'>') | (b"(", b'0' | b'B')
        ) {
            let _ = write!(self.0, "\x1b{}{}", marks.escape_ascii(), char::from(action));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filtered(text: &str) -> String {
        TerminalFilter::default().pass(text.as_bytes())
    }

    #[test]
    fn drawing_gets_through() {
        let drawing = "\x1b[?1049h\x1b[2J\x1b[3;4H\x1b[38:5:9;1mé\x1b(0q\x1b(B\r\n";
        assert_eq!(filtered(drawing), drawing);
    }

    #[test]
    fn the_clipboard_the_title_and_questions_do_not() {
        for sequence in [
            "\x1b]52;c;cm0gLXJm\x07",
            "\x1b]0;title\x1b\\",
            "\x1bP$qm\x1b\\",
            "\x1b[21t",
            "\x1b[6n",
            "\x1b[c",
            "\x1b[5i",
            "\x1b[?25;1000h",
            "\x1bZ\x05\u{9b}",
        ] {
            assert_eq!(filtered(&format!("a{sequence}b")), "ab", "{sequence:?}");
        }
    }
}
