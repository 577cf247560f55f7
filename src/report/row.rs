//! One attempt, as a line of `runs.jsonl` or a row of a CSV gives it. Both have the same columns.

use crate::record::{Outcome, Protocol};
use crate::text;
use crate::user_file::Format;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use ustr::Ustr;

/// Spreadsheets take a field that starts with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

const AMOUNTS: std::ops::RangeInclusive<f64> = 0.0..=1e19;

/// How a CSV writes its numbers.
#[derive(Clone, Copy)]
pub struct Notation {
    pub has_decimal_comma: bool,
}

/// What a column can hold.
trait Field: Sized {
    /// As schema.org names it.
    const TYPE: &'static str = "Text";

    fn parse(text: &str, notation: Notation) -> Result<Self, &'static str>;

    fn show(&self) -> String;
}

macro_rules! columns {
    ($($(#[$attribute:meta])* $name:ident: $type:ty,)*) => {
        #[derive(Debug, Clone, Deserialize)]
        pub struct Row {
            $($(#[$attribute])* pub $name: $type,)*
        }

        /// Each with its type.
        pub const COLUMNS: &[(&str, &str)] = &[$((stringify!($name), <$type>::TYPE),)*];

        impl Row {
            /// `fields` has the text of each of [`COLUMNS`], which is empty if the column is missing.
            pub fn parse<'a>(mut fields: impl Iterator<Item = &'a str>, notation: Notation) -> Result<Self, String> {
                Ok(Self {
                    $($name: {
                        let field = fields.next().unwrap_or_default();
                        let fault = |cause| format!("{} is {:?}; {cause}", stringify!($name), text::one_line(field));
                        Field::parse(field, notation).map_err(fault)?
                    },)*
                })
            }

            pub fn fields(&self) -> impl Iterator<Item = String> {
                [$(self.$name.show(),)*].into_iter()
            }
        }
    };
}

// Most texts are the same from row to row, so they are interned.
columns! {
    format: Option<Format>,
    run_id: Option<String>,
    task: Ustr,
    split: Ustr,
    model: Ustr,
    seed: Option<Ustr>,
    repeat: Option<u64>,
    attempt: Option<u64>,
    backend: Option<Ustr>,
    protocol: Option<Protocol>,
    outcome: Outcome,
    passed_on: Option<u64>,
    end_reason: Option<Ustr>,
    end_detail: Option<Ustr>,
    failure_label: Option<Ustr>,
    failure_evidence: Option<Ustr>,
    submissions: Option<u64>,
    commands: Option<u64>,
    model_calls: Option<u64>,
    repaired_replies: Option<u64>,
    invalid_replies: Option<u64>,
    retries: Option<u64>,
    compactions: Option<u64>,
    tool_categories: Option<BTreeMap<Ustr, u64>>,
    elapsed_seconds: Option<f64>,
    time_to_valid_seconds: Option<f64>,
    model_seconds: Option<f64>,
    command_seconds: Option<f64>,
    boot_seconds: Option<f64>,
    scoring_seconds: Option<f64>,
    retry_seconds: Option<f64>,
    cpu_wait_seconds: Option<f64>,
    starved: Option<bool>,
    input_tokens: Option<u64>,
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    output_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
    total_tokens: Option<u64>,
    usage_complete: Option<bool>,
    cost_usd: Option<f64>,
    undiscounted_cost_usd: Option<f64>,
    price_version: Option<Ustr>,
    time_limit_seconds: Option<u64>,
    turn_limit: Option<u64>,
    token_limit: Option<u64>,
    command_timeout_seconds: Option<u64>,
    max_submissions: Option<u64>,
    provider: Option<Ustr>,
    api: Option<Ustr>,
    requested_model: Option<Ustr>,
    model_id: Option<Ustr>,
    request_parameters: Option<Json>,
    resend_reasoning: Option<bool>,
    started: Option<String>,
    host: Option<Ustr>,
    cpu: Option<Ustr>,
    confinement: Option<Ustr>,
    harness_version: Option<Ustr>,
    image_sha256: Option<Ustr>,
    kernel_sha256: Option<Ustr>,
    prompt_sha256: Option<Ustr>,
}

impl Row {
    pub fn is_scored(&self) -> bool {
        self.outcome != Outcome::Quarantined
    }

    /// On one of its first `submissions`.
    pub fn passed_within(&self, submissions: u64) -> bool {
        self.outcome == Outcome::Passed
            && self.passed_on.is_some_and(|number| number <= submissions)
    }

    /// What it was allowed.
    pub fn budget(&self) -> [Option<u64>; 5] {
        [
            self.time_limit_seconds,
            self.turn_limit,
            self.token_limit,
            self.command_timeout_seconds,
            self.max_submissions,
        ]
    }

    pub fn protocol(&self) -> Protocol {
        self.protocol.unwrap_or_default()
    }

    /// A record counts what the harness saw, so its zeros would pass for measurements.
    fn forget_the_unseen(&mut self) {
        if self.protocol() != Protocol::Json && self.usage_complete == Some(false) {
            (self.total_tokens, self.input_tokens, self.output_tokens) = (None, None, None);
            (self.cached_tokens, self.cache_write_tokens, self.reasoning_tokens) =
                (None, None, None);
            (self.model_calls, self.model_seconds) = (None, None);
        }
        if self.protocol() == Protocol::Human {
            (self.commands, self.command_seconds, self.tool_categories) = (None, None, None);
        }
    }

    /// Fills in what follows from the other columns, and refuses what contradicts them.
    pub fn complete(mut self) -> Result<Self, &'static str> {
        let times = [
            self.elapsed_seconds,
            self.time_to_valid_seconds,
            self.model_seconds,
            self.command_seconds,
        ];
        if times
            .into_iter()
            .chain([self.cost_usd])
            .flatten()
            .any(|amount| !AMOUNTS.contains(&amount))
        {
            return Err("a time or a cost is negative, or above 1e19");
        }
        let names = [&mut self.backend, &mut self.end_reason, &mut self.failure_label];
        for name in names
            .into_iter()
            .flatten()
            .filter(|name| name.bytes().any(|byte| byte.is_ascii_uppercase()))
        {
            *name = name.to_ascii_lowercase().into();
        }
        self.forget_the_unseen();
        if self.outcome != Outcome::Passed {
            return self
                .passed_on
                .map_or(Ok(self), |_| Err("passed_on is set, but the outcome is not passed"));
        }
        // An accepted submission is always the last.
        self.passed_on = self.passed_on.or(self.submissions).filter(|number| *number > 0);
        self.passed_on
            .map(|_| self)
            .ok_or("it passed, so passed_on must say on which submission, from 1")
    }
}

/// Whether a separator of thousands could follow these digits.
pub fn starts_groups(digits: &str) -> bool {
    (1..=3).contains(&digits.len()) && !digits.starts_with('0')
}

/// Text that a spreadsheet will show as it is.
pub fn inert(text: &str) -> String {
    let text = text::plain(text);
    if text.trim_start_matches('\'').starts_with(FORMULA_STARTS) {
        format!("'{text}")
    } else {
        text
    }
}

impl<T: Field> Field for Option<T> {
    const TYPE: &'static str = T::TYPE;

    fn parse(text: &str, notation: Notation) -> Result<Self, &'static str> {
        let is_blank = ["", "-", "na", "n/a", "nan", "null"]
            .iter()
            .any(|blank| text.eq_ignore_ascii_case(blank));
        (!is_blank).then(|| T::parse(text, notation)).transpose()
    }

    fn show(&self) -> String {
        self.as_ref().map(T::show).unwrap_or_default()
    }
}

impl Field for String {
    fn parse(text: &str, _: Notation) -> Result<Self, &'static str> {
        let guarded = text
            .strip_prefix('\'')
            .filter(|rest| rest.trim_start_matches('\'').starts_with(FORMULA_STARTS));
        (!text.is_empty()).then(|| guarded.unwrap_or(text).to_owned()).ok_or("every row needs one")
    }

    fn show(&self) -> String {
        inert(self)
    }
}

impl Field for Ustr {
    fn parse(text: &str, notation: Notation) -> Result<Self, &'static str> {
        String::parse(text, notation).map(Into::into)
    }

    fn show(&self) -> String {
        inert(self)
    }
}

impl Field for f64 {
    const TYPE: &'static str = "Float";

    fn parse(text: &str, notation: Notation) -> Result<Self, &'static str> {
        let (point, grouping) = if notation.has_decimal_comma { (',', '.') } else { ('.', ',') };
        let text = text.trim_matches(['$', ' ', '\u{a0}']);
        let (whole, fraction) = text.split_once(point).unwrap_or((text, ""));
        let mut groups = whole.split([grouping, ' ', '\u{a0}', '\u{202f}', '\'']);
        let first = groups.next().unwrap_or_default();
        let rest = Vec::from_iter(groups);
        let is_grouped_well =
            rest.is_empty() || (starts_groups(first) && rest.iter().all(|group| group.len() == 3));
        let plain =
            [first, &rest.concat(), if fraction.is_empty() { "" } else { "." }, fraction].concat();
        let number =
            plain.parse().ok().filter(|number| is_grouped_well && AMOUNTS.contains(number));
        number.ok_or(
            "write a number that is not negative, with one kind of decimal mark in the whole file",
        )
    }

    fn show(&self) -> String {
        self.to_string()
    }
}

impl Field for u64 {
    const TYPE: &'static str = "Integer";

    fn parse(text: &str, notation: Notation) -> Result<Self, &'static str> {
        let number = f64::parse(text, notation).ok().filter(|number| number.fract() == 0.0);
        number.map(|number| number as Self).ok_or("write a whole number that is not negative")
    }

    fn show(&self) -> String {
        self.to_string()
    }
}

impl Field for bool {
    const TYPE: &'static str = "Boolean";

    fn parse(text: &str, _: Notation) -> Result<Self, &'static str> {
        text.to_ascii_lowercase().parse().map_err(|_| "write true or false")
    }

    fn show(&self) -> String {
        self.to_string()
    }
}

impl Field for Outcome {
    fn parse(text: &str, _: Notation) -> Result<Self, &'static str> {
        Self::deserialize(Value::from(text.to_ascii_lowercase()))
            .map_err(|_| "write passed, failed or quarantined")
    }

    fn show(&self) -> String {
        text::name_of(self)
    }
}

impl Field for Protocol {
    fn parse(text: &str, _: Notation) -> Result<Self, &'static str> {
        Self::deserialize(Value::from(text.to_ascii_lowercase()))
            .map_err(|_| "write json, mcp or human")
    }

    fn show(&self) -> String {
        text::name_of(self)
    }
}

impl Field for Format {
    const TYPE: &'static str = u64::TYPE;

    fn parse(text: &str, notation: Notation) -> Result<Self, &'static str> {
        let number = Value::from(u64::parse(text, notation)?);
        Self::deserialize(number).map_err(|_| "this version reads format 1; upgrade crackmebench")
    }

    fn show(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

/// Any JSON, kept as its text.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(from = "Value")]
pub struct Json(Ustr);

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        Self(value.to_string().into())
    }
}

impl Field for Json {
    fn parse(text: &str, _: Notation) -> Result<Self, &'static str> {
        serde_json::from_str(text).map_err(|_| "write JSON")
    }

    fn show(&self) -> String {
        inert(&self.0)
    }
}

impl Field for BTreeMap<Ustr, u64> {
    fn parse(text: &str, _: Notation) -> Result<Self, &'static str> {
        serde_json::from_str(text).map_err(|_| r#"write JSON such as {"triage": 2}"#)
    }

    fn show(&self) -> String {
        inert(&serde_json::to_string(self).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn numbers_are_read_as_spreadsheets_write_them_and_never_guessed() {
        let read = |text, has_decimal_comma| f64::parse(text, Notation { has_decimal_comma }).ok();
        let pointed = ["1,234.5", "$0.08", "1.5E+03", "14 729", "0,080", "1,5", "-1", "inf"];
        let expected =
            [Some(1234.5), Some(0.08), Some(1500.0), Some(14729.0), None, None, None, None];
        assert_eq!(pointed.map(|text| read(text, false)), expected);
        assert_eq!(
            ["1.234,5", "0,08", "0.08"].map(|text| read(text, true)),
            [Some(1234.5), Some(0.08), None]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded::properties())]
        #[test]
        fn text_is_no_formula_and_is_read_back_as_it_was(text in "['=+@a-]{1,5}") {
            let shown = text.show();
            prop_assert!(!shown.starts_with(FORMULA_STARTS));
            prop_assert_eq!(String::parse(&shown, Notation { has_decimal_comma: false }), Ok(text));
        }
    }
}
