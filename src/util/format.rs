//! The version of the stored formats.

use serde::{Deserialize, Deserializer, Serialize, de};

/// The `format` field of every stored file. Files that people write may leave it out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Format(u32);

impl Format {
    pub const CURRENT: Self = Self(1);
}

impl Default for Format {
    fn default() -> Self {
        Self(1)
    }
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Self(u32::deserialize(deserializer)?) {
            Self::CURRENT => Ok(Self::CURRENT),
            Self(other) => Err(de::Error::custom(format!(
                "format {other} is unknown to this version, which reads format 1; upgrade crackmebench"
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_newer_format_asks_for_an_upgrade() {
        let error = serde_json::from_str::<super::Format>("2").unwrap_err();
        assert!(error.to_string().contains("upgrade crackmebench"));
    }
}
