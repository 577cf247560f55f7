//! The hidden usernames of a keygen task. They are the same at every scoring.

use super::alphabet::Alphabet;
use crate::util::user_file::{self, OneOrList};
use anyhow::{Result, ensure};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde::Deserialize;
use sha2::{Digest, Sha256};

const MAX_COUNT: usize = 100;
const MAX_LENGTH: usize = 256;

pub type Usernames = OneOrList<Sample, String>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Sample {
    alphabet: Alphabet,
    min_length: usize,
    max_length: usize,
    count: usize,
    seed: Option<String>,
}

impl Default for Sample {
    fn default() -> Self {
        let alphabet = "a-z".to_owned().try_into().expect("the alphabet is valid");
        Self { alphabet, min_length: 3, max_length: 10, count: 8, seed: None }
    }
}

/// The text of an oracle is as secret as the names must be. Its comments and spacing must not
/// change a verdict, so they are left out.
pub fn seed_of(oracle: &str) -> String {
    oracle.lines().map(user_file::without_comment).flat_map(str::split_whitespace).collect()
}

pub fn resolve(usernames: &Usernames, default_seed: &str) -> Result<Vec<String>> {
    let names = match usernames {
        OneOrList::List(names) => names.clone(),
        OneOrList::One(sample) => sample.draw(default_seed)?,
    };
    ensure!((1..=MAX_COUNT).contains(&names.len()), "there must be 1 to {MAX_COUNT} usernames");
    let is_usable = |name: &String| {
        (1..=MAX_LENGTH).contains(&name.chars().count()) && !name.contains(['\0', '\n'])
    };
    ensure!(
        names.iter().all(is_usable),
        "each username must be one line of 1 to {MAX_LENGTH} characters"
    );
    Ok(names)
}

impl Sample {
    /// Stored results depend on exactly these names, so the method must never change.
    fn draw(&self, default_seed: &str) -> Result<Vec<String>> {
        ensure!(self.count <= MAX_COUNT, "the count of usernames may be at most {MAX_COUNT}");
        ensure!(
            1 <= self.min_length
                && self.min_length <= self.max_length
                && self.max_length <= MAX_LENGTH,
            "usernames need 1 <= min_length <= max_length <= {MAX_LENGTH}"
        );
        let alphabet = &self.alphabet.characters;
        let mut generator = ChaCha20Rng::from_seed(
            Sha256::digest(self.seed.as_deref().unwrap_or(default_seed)).into(),
        );
        let mut below = |bound: usize| (generator.next_u64() % bound as u64) as usize;
        let mut names = Vec::new();
        for _ in 0..self.count * 100 {
            let length = self.min_length + below(self.max_length - self.min_length + 1);
            let name: String =
                (0..length).map(|_| char::from(alphabet[below(alphabet.len())])).collect();
            if names.len() < self.count && !names.contains(&name) {
                names.push(name);
            }
        }
        ensure!(
            names.len() == self.count,
            "too few different usernames exist; widen the alphabet or the lengths"
        );
        Ok(names)
    }
}

#[cfg(test)]
mod tests {
    fn resolve(yaml: &str) -> anyhow::Result<Vec<String>> {
        super::resolve(&crate::util::user_file::parse_yaml(yaml)?, "default")
    }

    #[test]
    fn a_seed_gives_the_same_names_in_every_release() {
        assert_eq!(
            resolve("{alphabet: a-c_0-9, count: 3, seed: x}").unwrap(),
            ["06704cb2_1", "2ba1", "b39a2b"]
        );
    }

    #[test]
    fn comments_and_spacing_draw_the_same_names() {
        for oracle in ["usernames: {count: 8}", "# mine\n\nusernames:  { count: 8 }  # few\n"] {
            assert_eq!(super::seed_of(oracle), "usernames:{count:8}");
        }
    }

    #[test]
    fn listed_names_stay_text() {
        assert_eq!(resolve("[007, no]").unwrap(), ["007", "no"]);
    }

    #[test]
    fn impossible_samples_are_refused() {
        for yaml in [
            "[]",
            "{count: 0}",
            "{alphabet: z-a}",
            "{alphabet: ''}",
            "{min_length: 11}",
            "{alphabet: a, max_length: 4}",
        ] {
            assert!(resolve(yaml).is_err(), "{yaml}");
        }
    }
}
