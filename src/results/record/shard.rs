//! One of the parts that a matrix is split into, for as many hosts.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// Written `I/N`, with I from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    number: u32,
    count: u32,
}

impl Shard {
    pub const MAX_COUNT: u32 = 10_000;

    pub fn new(number: u32, count: u32) -> Result<Self, String> {
        let is_valid = (1..=count).contains(&number) && count <= Self::MAX_COUNT;
        is_valid.then_some(Self { number, count }).ok_or_else(Self::usage)
    }

    pub fn number(self) -> u32 {
        self.number
    }

    pub fn count(self) -> u32 {
        self.count
    }

    fn usage() -> String {
        format!("write a shard as I/N, with I from 1 to N, and N at most {}", Self::MAX_COUNT)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |digits: &str| digits.trim().parse().map_err(|_| Self::usage());
        let (number, count) = text.split_once('/').ok_or_else(Self::usage)?;
        Self::new(parse(number)?, parse(count)?)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.number, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}
