//! What tokens cost.

use crate::results::record::Usage;
use crate::util::error::Blame;
use crate::util::format::Format;
use crate::util::user_file;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

const BUILT_IN_FILE: &str = include_str!("../../configs/model_costs.yaml");

/// In US dollars for a million tokens. A rate for cached tokens is `input` if it is absent.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: f64,
    cached_input: Option<f64>,
    cache_write: Option<f64>,
    output: f64,
    long_prompt: Option<LongPrompt>,
}

/// The rates for all of a call whose prompt is long.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LongPrompt {
    above_tokens: u64,
    input: f64,
    cached_input: Option<f64>,
    cache_write: Option<f64>,
    output: f64,
}

impl Price {
    pub fn check(&self) -> Result<()> {
        for Self { input, cached_input, cache_write, output, .. } in [*self, self.at(u64::MAX)] {
            let mut rates = [input, output].into_iter().chain(cached_input).chain(cache_write);
            ensure!(
                rates.all(|rate| (0.0..=1e6).contains(&rate)),
                "each price must be from 0 to 1000000"
            );
        }
        Ok(())
    }

    fn at(&self, input_tokens: u64) -> Self {
        match self.long_prompt.filter(|long| input_tokens > long.above_tokens) {
            Some(LongPrompt { input, cached_input, cache_write, output, .. }) => {
                Self { input, cached_input, cache_write, output, long_prompt: None }
            }
            None => *self,
        }
    }

    pub fn billed(&self, usage: &Usage) -> f64 {
        let rates = self.at(usage.input_tokens);
        let (read, written) = (usage.cached_tokens, usage.cache_write_tokens);
        let parts = [
            (usage.input_tokens.saturating_sub(read).saturating_sub(written), rates.input),
            (read, rates.cached_input.unwrap_or(rates.input)),
            (written, rates.cache_write.unwrap_or(rates.input)),
            (usage.output_tokens, rates.output),
        ];
        parts.iter().map(|(tokens, rate)| *tokens as f64 * rate).sum::<f64>() / 1e6
    }

    /// What a run is guessed to cost until some are known: a million tokens in, and a tenth as many out.
    pub fn guess_for_a_run(&self) -> f64 {
        self.input + self.output / 10.0
    }

    /// As if there were no cache.
    pub fn undiscounted(&self, usage: &Usage) -> f64 {
        self.billed(&Usage { cached_tokens: 0, cache_write_tokens: 0, ..*usage })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CostsFile {
    #[serde(default, rename = "format")]
    _format: Format,
    version: String,
    prices: BTreeMap<String, Price>,
}

/// The user's file, if there is one, and then the built-in one.
pub struct Prices(Vec<CostsFile>);

impl Prices {
    pub fn load(own: Option<&Path>) -> Result<Self> {
        let mut files = Vec::new();
        if let Some(path) = own {
            let file: CostsFile = user_file::read_yaml(path)?;
            for (model, price) in &file.prices {
                price.check().blame(format!("{}: {model:?}", path.display()))?;
            }
            files.push(file);
        }
        files.push(user_file::parse_yaml(BUILT_IN_FILE)?);
        Ok(Self(files))
    }

    /// With the version of the file that has it. Some hosts put the maker's name before the id.
    pub fn find(&self, model: &str) -> Option<(Price, String)> {
        let listed = |id: &str| {
            self.0.iter().find_map(|file| Some((*file.prices.get(id)?, file.version.clone())))
        };
        listed(model).or_else(|| listed(model.split_once('/')?.1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn costs(model: &str, input_tokens: u64, cache_write_tokens: u64) -> [f64; 2] {
        let (price, _) = Prices::load(None).unwrap().find(model).unwrap();
        let (cached_tokens, output_tokens) = (100_000, 10_000);
        let usage = Usage {
            input_tokens,
            cached_tokens,
            cache_write_tokens,
            output_tokens,
            reasoning_tokens: 5_000,
        };
        [price.billed(&usage), price.undiscounted(&usage)]
    }

    #[test]
    fn cache_reads_cost_less_and_writes_more() {
        assert_eq!(costs("claude-opus-4-7", 200_000, 80_000), [0.9, 1.25]);
    }

    #[test]
    fn a_long_prompt_raises_every_rate_of_its_call() {
        assert_eq!(costs("gpt-5.5", 272_000, 0), [1.21, 1.66]);
        assert_eq!(costs("gpt-5.5", 300_000, 0), [2.55, 3.45]);
    }
}
