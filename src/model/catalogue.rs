//! From the names in `--models` to models.

use super::Model;
use super::entry::Entry;
use super::limiter::{Backoff, Limiter};
use super::policy::Policy;
use super::price::Prices;
use super::provider::Provider;
use super::script::Script;
use super::variables::Variables;
use crate::results::record::{ModelSetup, Protocol};
use crate::task::Task;
use crate::util::error::{Blame, bad_input};
use crate::util::format::Format;
use crate::util::{digest, user_file};
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

const BUILT_IN_FILE: &str = include_str!("../../configs/models.yaml");
const REFERENCE: &str = "reference";
const SCRIPT_PREFIX: &str = "script:";
const HUMAN: &str = "human";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelsFile {
    #[serde(default, rename = "format")]
    _format: Format,
    #[serde(default)]
    models: BTreeMap<String, Entry>,
    #[serde(default)]
    providers: BTreeMap<String, Entry>,
}

/// A model that is ready to run.
pub struct ModelChoice {
    pub name: String,
    /// What `matrix.json` says about it.
    pub description: Value,
    /// What each run's record says.
    pub setup: ModelSetup,
    pub policy: Policy,
    pub limiter: Limiter,
    /// The key and the address, if they came from variables.
    pub variables: Vec<(String, String)>,
    pub(super) note: Option<String>,
    pub(super) source: Source,
}

pub(super) enum Source {
    /// It differs from task to task.
    Reference,
    Script(Vec<String>),
    Provider(Arc<Provider>),
    /// Someone who drives a run without the agent loop.
    Outside(Protocol),
}

impl ModelChoice {
    /// Stands for a person or an MCP client in plans and records.
    pub fn outsider(name: &str, protocol: Protocol) -> Self {
        Self::built_in(name, json!({"built_in": protocol}), Source::Outside(protocol))
    }

    pub fn protocol(&self) -> Protocol {
        match self.source {
            Source::Outside(protocol) => protocol,
            _ => Protocol::Json,
        }
    }

    /// The model for one run.
    pub fn for_task(&self, task: &Task) -> Result<Arc<dyn Model>> {
        Ok(match &self.source {
            Source::Reference => Arc::new(Script::reference(task)?),
            Source::Script(replies) => Arc::new(Script::new(replies.clone())),
            Source::Provider(provider) => provider.clone(),
            Source::Outside(_) => bail!("{} cannot be called", self.name),
        })
    }

    /// Whether to start another run beside its `live` ones. While one calls, another can run a command.
    pub fn has_room(&self, live: usize) -> bool {
        let most =
            self.policy.max_concurrent.map_or(usize::MAX, |calls| 2 * usize::from(calls.get()));
        live < most && self.limiter.has_room()
    }

    /// A built-in model is known to be free.
    pub fn has_price(&self) -> bool {
        !matches!(self.source, Source::Provider(_)) || !self.description["price"].is_null()
    }

    fn built_in(name: &str, description: Value, source: Source) -> Self {
        let policy = Policy::default();
        let limiter = Limiter::new(&policy, Backoff::default());
        Self {
            name: name.to_owned(),
            description,
            setup: ModelSetup::default(),
            policy,
            limiter,
            variables: Vec::new(),
            note: None,
            source,
        }
    }
}

/// Checks all that can be checked without a call. A name that is given twice counts once.
pub fn choose(
    names: &[String],
    models_file: Option<&Path>,
    costs_file: Option<&Path>,
) -> Result<Vec<ModelChoice>> {
    let mut catalogue = Catalogue::load(models_file, costs_file)?;
    let mut chosen: Vec<ModelChoice> = Vec::new();
    for name in names.iter().map(|name| name.trim()) {
        if chosen.iter().any(|choice| choice.name == name) {
            continue;
        }
        chosen.push(if name == REFERENCE {
            ModelChoice::built_in(name, json!({"built_in": REFERENCE}), Source::Reference)
        } else if is_a_person(name) {
            ModelChoice::outsider(name, Protocol::Human)
        } else if let Some(path) = name.strip_prefix(SCRIPT_PREFIX) {
            let replies = user_file::read_lines(Path::new(path))?;
            let description = json!({"built_in": "script", "sha256": digest::of_parts(&replies)});
            ModelChoice::built_in(name, description, Source::Script(replies))
        } else {
            catalogue.connect(name, &Variables::load()?)?
        });
    }
    Ok(chosen)
}

/// `human`, or `human:NAME` to tell several apart.
fn is_a_person(name: &str) -> bool {
    name.split(':').next() == Some(HUMAN)
}

struct Catalogue {
    file: ModelsFile,
    prices: Prices,
    /// One for each server.
    backoffs: BTreeMap<String, Backoff>,
}

impl Catalogue {
    fn load(models_file: Option<&Path>, costs_file: Option<&Path>) -> Result<Self> {
        let mut file: ModelsFile = user_file::parse_yaml(BUILT_IN_FILE)?;
        if let Some(path) = models_file {
            file.extend(user_file::read_yaml(path)?).blame(path.display())?;
        }
        Ok(Self { file, prices: Prices::load(costs_file)?, backoffs: BTreeMap::new() })
    }

    fn connect(&mut self, name: &str, variables: &Variables) -> Result<ModelChoice> {
        let choices = self.file.choices(name)?;
        self.connect_first(name, choices, variables).blame(format!("the model {name:?}"))
    }

    /// Takes the first of `choices` that has its key.
    fn connect_first(
        &mut self,
        name: &str,
        choices: Vec<(Option<String>, Entry)>,
        variables: &Variables,
    ) -> Result<ModelChoice> {
        let Some((provider_name, entry)) =
            choices.iter().find(|(_, entry)| !entry.lacks_key(variables))
        else {
            let names =
                Vec::from_iter(choices.iter().filter_map(|(_, entry)| entry.api_key_env.clone()));
            bail!("it needs a key; export {}, or put it in a file named .env", names.join(" or "));
        };
        let listed =
            self.prices.find(entry.priced_as.as_ref().or(entry.model.as_ref()).map_or("", |id| id));
        ensure!(listed.is_some() || entry.priced_as.is_none(), "no costs file has its priced_as");
        let (price, price_version) = match entry.price {
            Some(price) => (Some(price), None),
            None => listed.unzip(),
        };
        let provider = Provider::new(entry, variables, price)?;
        let policy = Policy::of(entry, provider.max_output_tokens());
        let setup =
            ModelSetup { provider: provider_name.clone(), price_version, ..provider.setup() };
        let mut description = json!(setup);
        description["url"] = provider.url().as_str().into();
        description["price"] = json!(price);
        description["policy"] = json!(policy);
        let backoff =
            self.backoffs.entry(provider.url().origin().ascii_serialization()).or_default().clone();
        Ok(ModelChoice {
            name: name.to_owned(),
            description,
            setup,
            policy,
            limiter: Limiter::new(&policy, backoff),
            variables: entry.variables(variables),
            note: entry.note.clone(),
            source: Source::Provider(Arc::new(provider)),
        })
    }
}

impl ModelsFile {
    fn extend(&mut self, own: Self) -> Result<()> {
        for (name, entry) in own.providers {
            ensure!(entry.provider.is_none(), "the provider {name:?} cannot have a provider");
            entry.check().with_context(|| format!("the provider {name:?}"))?;
            self.providers.insert(name, entry);
        }
        for (name, entry) in own.models {
            let is_free =
                name != REFERENCE && !name.starts_with(SCRIPT_PREFIX) && !is_a_person(&name);
            ensure!(is_free, "the name {name:?} is built in; choose another");
            entry.check().with_context(|| format!("the model {name:?}"))?;
            self.models.insert(name.clone(), entry);
            self.choices(&name)?;
        }
        Ok(())
    }

    /// The model `name` under each of its providers, with that provider's name.
    fn choices(&self, name: &str) -> Result<Vec<(Option<String>, Entry)>> {
        let list =
            |entries: &BTreeMap<String, _>| Vec::from_iter(entries.keys().cloned()).join(", ");
        let (entry, providers) = match (self.models.get(name), name.split_once('/')) {
            (Some(entry), _) => (entry.clone(), entry.providers().to_vec()),
            (None, Some((provider, model))) => (Entry::of_model(model), vec![provider.to_owned()]),
            (None, None) => {
                return Err(bad_input!(
                    "there is no model {name:?}; choose from {REFERENCE}, {HUMAN}, {SCRIPT_PREFIX}FILE, {}, \
                     write PROVIDER/MODEL, or define it in a --models-file",
                    list(&self.models)
                ));
            }
        };
        if providers.is_empty() {
            return Ok(vec![(None, entry)]);
        }
        let under = |provider: String| match self.providers.get(&provider) {
            Some(defaults) => Ok((Some(provider), entry.clone().under(defaults.clone()))),
            None => Err(bad_input!(
                "the model {name:?}: there is no provider {provider:?}; choose from {}",
                list(&self.providers)
            )),
        };
        providers.into_iter().map(under).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(name: &str, variables: &str) -> Result<Value> {
        let variables = Variables::parse(variables)?;
        Ok(Catalogue::load(None, None)?.connect(name, &variables)?.description)
    }

    #[test]
    fn the_papers_openai_model_goes_to_the_provider_that_has_a_key() {
        let azure = "AZURE_OPENAI_API_KEY=a\nAZURE_OPENAI_ENDPOINT=https://r.example/\n";
        assert_eq!(
            describe("openai", azure).unwrap()["url"],
            "https://r.example/openai/v1/responses"
        );
        let both = describe("openai", &format!("{azure}OPENAI_API_KEY=o")).unwrap();
        assert_eq!(both["url"], "https://api.openai.com/v1/responses");
        let error = describe("openai", "").unwrap_err().to_string();
        assert!(error.contains("export OPENAI_API_KEY or AZURE_OPENAI_API_KEY"), "{error}");
    }

    #[test]
    fn every_built_in_provider_takes_any_model_id() {
        for (name, provider) in Catalogue::load(None, None).unwrap().file.providers {
            provider.check().unwrap();
            let key = provider.api_key_env.unwrap();
            let variables = format!("{key}=k\nAZURE_OPENAI_ENDPOINT=https://r.example");
            let description = describe(&format!("{name}/maker/m:7b"), &variables).unwrap();
            assert_eq!(description["requested_model"], "maker/m:7b");
            assert!(description["price"].is_null());
        }
    }
}
