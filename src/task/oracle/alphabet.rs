//! A set of characters, written with ranges such as `a-z0-9_`.

use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Alphabet {
    pub text: String,
    /// In the order written, which sampled usernames depend on.
    pub characters: Vec<u8>,
}

impl TryFrom<String> for Alphabet {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.is_empty() || !text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
            return Err("the alphabet must be printable ASCII, such as a-z0-9");
        }
        let (mut characters, mut rest) = (Vec::new(), text.as_bytes());
        loop {
            let (first, last, after) = match rest {
                [first, b'-', last, after @ ..] => (first, last, after),
                [only, after @ ..] => (only, only, after),
                [] => return Ok(Self { text, characters }),
            };
            if first > last {
                return Err("a range in the alphabet runs backwards");
            }
            characters.extend(*first..=*last);
            rest = after;
        }
    }
}
