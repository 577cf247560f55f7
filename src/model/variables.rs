//! Keys and addresses: from the environment, or else from `.env` in the current folder.
//!
//! Nothing from the file enters this process's environment.

use crate::util::error::bad_input;
use crate::util::user_file;
use anyhow::Result;
use std::collections::HashMap;
use std::path::Path;

const FILE: &str = ".env";

#[derive(Default)]
pub struct Variables(HashMap<String, String>);

impl Variables {
    pub fn load() -> Result<Self> {
        // A Python environment is often a folder of that name.
        let mut variables = match Path::new(FILE).is_file() {
            true => Self::parse(&user_file::read_text(Path::new(FILE))?)?,
            false => Self::default(),
        };
        let exported = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        variables.0.extend(exported.filter(|(_, value)| !value.trim().is_empty()));
        Ok(variables)
    }

    pub fn parse(text: &str) -> Result<Self> {
        // The parser's own message quotes the line, which may hold a key.
        let fault = |error: dotenvy::Error| {
            let line = match error {
                dotenvy::Error::LineParse(quoted, _) => text.find(&quoted),
                _ => None,
            };
            let line =
                line.map(|start| format!(" line {}:", text[..start].matches('\n').count() + 1));
            let advice = "write NAME=VALUE, with quotes around a value that has spaces";
            bad_input!("{FILE}:{} {advice}", line.unwrap_or_default())
        };
        dotenvy::from_read_iter(text.as_bytes()).collect::<Result<_, _>>().map(Self).map_err(fault)
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_are_read() {
        let text = "# keys\n\nexport A=1\n B = \"2\" # two\nC='3$x'\nD=\n";
        let variables = Variables::parse(text).unwrap();
        let values = ["A", "B", "C", "D"].map(|name| variables.get(name));
        assert_eq!(values, [Some("1"), Some("2"), Some("3$x"), None]);
    }

    #[test]
    fn a_faulty_line_is_named_and_not_shown() {
        for line in ["KEY: sk-secret", "KEY=sk-secret more", "KEY=\"sk-secret"] {
            let error = Variables::parse(&format!("A=1\n{line}\n")).err().unwrap().to_string();
            assert!(error.starts_with(".env: line 2:") && !error.contains("secret"), "{error}");
        }
    }
}
