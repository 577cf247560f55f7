//! Finds what a model asked for in its reply.

use crate::model::{Finish, Reply};
use crate::results::record::{ReplyForm, ReplyFormat, ToolCall};
use crate::run::drivers::tools::Step;
use crate::sandbox::Command;
use crate::util::text;
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;

#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    Act(Step),
    Done { reason: String },
}

/// The error ends the sentence "Your reply was not used, because".
pub type Reading = (ReplyForm, Result<Action, String>);

pub fn read(reply: &Reply, format: ReplyFormat) -> Reading {
    let invalid = |problem: &str| (ReplyForm::Invalid, Err(problem.to_owned()));
    match (&reply.finish, format, &reply.details.tool_calls[..]) {
        (Finish::Refused(_), ..) => (ReplyForm::Refused, Err("it was refused".to_owned())),
        // Half of a reply could hold a whole command that was never meant to run.
        (Finish::Truncated | Finish::WindowFull, ..) => {
            invalid("it was cut off at the output limit")
        }
        (Finish::Malformed, ..) => invalid("the provider found a malformed tool call in it"),
        (Finish::Complete, ReplyFormat::Json, calls) => match parse(&reply.text) {
            (_, Err(_)) if !calls.is_empty() => invalid("it calls a tool, and none is offered"),
            reading => reading,
        },
        (Finish::Complete, ReplyFormat::Tools, []) => match parse(&reply.text) {
            reading @ (_, Ok(Action::Done { .. })) => reading,
            _ => invalid("it calls no tool"),
        },
        (Finish::Complete, ReplyFormat::Tools, [first, others @ ..]) => match read_call(first) {
            Ok(step) if others.is_empty() => (ReplyForm::Bare, Ok(Action::Act(step))),
            Ok(step) => (ReplyForm::Repaired, Ok(Action::Act(step))),
            Err(problem) => invalid(&format!("its call is not valid: {problem}")),
        },
    }
}

pub fn correction(problem: &str, format: ReplyFormat) -> String {
    let rule = match format {
        ReplyFormat::Json => {
            r#"Reply with exactly one JSON object: {"command": "...", "reason": "..."} or {"done": true, "reason": "..."}"#
        }
        ReplyFormat::Tools => {
            r#"Call run_command or submit, or reply with {"done": true, "reason": "..."} to stop."#
        }
    };
    format!("Your reply was not used, because {problem}. {rule}")
}

fn read_call(call: &ToolCall) -> Result<Step, String> {
    let arguments = serde_json::from_str(&call.arguments)
        .map_err(|error| text::one_line(format!("its arguments are no JSON object: {error}")))?;
    Step::of_call(&call.name, arguments)
}

fn parse(reply: &str) -> Reading {
    let objects = find_objects(reply);
    let action = match &objects[..] {
        [(object, _)] => read_action(object).map_err(str::to_owned),
        [] => Err(explain_absence(reply)),
        _ => Err("it holds more than one JSON object with \"command\" or \"done\"".to_owned()),
    };
    let form = match (&action, &objects[..]) {
        (Ok(_), [(_, length)]) if *length == reply.trim().len() => ReplyForm::Bare,
        (Ok(_), _) => ReplyForm::Repaired,
        (Err(_), _) => ReplyForm::Invalid,
    };
    (form, action)
}

/// Gives the parser's cause and position, if some of the text was meant as an action.
fn explain_absence(reply: &str) -> String {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\{\s*["']?(command|done|reason)["']?\s*:"#).expect("the pattern is valid")
    });
    let error = START.find(reply).and_then(|start| {
        let values = serde_json::Deserializer::from_str(&reply[start.start()..]);
        values.into_iter::<Value>().next()?.err()
    });
    match error {
        Some(error) => format!("its JSON object is not valid: {error}"),
        None => "it holds no valid JSON object with \"command\" or \"done\"".to_owned(),
    }
}

/// The first two outermost objects that look like an action, each with its length in the text.
fn find_objects(mut text: &str) -> Vec<(Value, usize)> {
    let mut found = Vec::new();
    while let Some(start) = text.find('{').filter(|_| found.len() < 2) {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let Some(Ok(object)) = values.next() else {
            text = &text[start + 1..];
            continue;
        };
        if object.get("command").or(object.get("done")).is_some() {
            found.push((object, values.byte_offset()));
        }
        text = &text[start + values.byte_offset()..];
    }
    found
}

fn read_action(object: &Value) -> Result<Action, &'static str> {
    let reason = object["reason"].as_str().unwrap_or_default().to_owned();
    let command = object["command"].as_str().filter(|command| !command.trim().is_empty());
    match (command, object["done"] == true) {
        (None, true) => Ok(Action::Done { reason }),
        (None, false) => {
            Err("\"command\" must be a string that is not empty, or \"done\" must be true")
        }
        (Some(_), true) => Err("it has both a command and \"done\""),
        (Some(command), false) => Command::check_script(command)
            .map(|()| Action::Act(Step::Run { command: command.to_owned(), reason })),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn command(command: &str) -> Result<Action, String> {
        Ok(Action::Act(Step::Run { command: command.to_owned(), reason: String::new() }))
    }

    #[test]
    fn a_bare_object_is_the_protocol() {
        assert_eq!(
            parse(" {\"command\": \"ls\", \"done\": false}\n"),
            (ReplyForm::Bare, command("ls"))
        );
        assert_eq!(
            parse(r#"{"done": true, "reason": "r"}"#),
            (ReplyForm::Bare, Ok(Action::Done { reason: "r".into() }))
        );
    }

    #[test]
    fn one_object_among_other_text_is_repaired() {
        let reply = "if (x) { é } {\"type\": \"password\"}\n```json\n{\"command\": \"echo '{\\\"done\\\": true}'\"}\n```";
        assert_eq!(parse(reply), (ReplyForm::Repaired, command("echo '{\"done\": true}'")));
    }

    #[test]
    fn anything_unclear_is_invalid() {
        for reply in [
            "",
            "ls",
            r#"{"command": "a"} {"command": "b"}"#,
            r#"{"command": "a", "done": true}"#,
            r#"{"command": ["ls"]}"#,
            r#"{"command": "a\u0000"}"#,
            r#"{"done": "true"}"#,
            r#"{"command": "ls""#,
            &"{\"a\":".repeat(5000),
            &format!(r#"{{"command": "{}"}}"#, "x".repeat((120 << 10) + 1)),
        ] {
            assert!(matches!(parse(reply), (ReplyForm::Invalid, Err(_))), "{reply}");
        }
    }

    #[test]
    fn broken_json_is_answered_with_the_cause_and_its_position() {
        for (reply, cause) in [
            (
                "{\"command\": \"a\nb\"}",
                "control character (\\u0000-\\u001F) found while parsing a string at line 2",
            ),
            (r#"Now: {"command": "printf \x41"}"#, "invalid escape at line 1 column 22"),
            ("I wonder {what} to do", "it holds no valid JSON object"),
        ] {
            let problem = parse(reply).1.unwrap_err();
            assert!(problem.contains(cause), "{problem}");
        }
    }

    proptest! {
        #![proptest_config(crate::util::seeded::properties())]
        #[test]
        fn any_command_survives_any_prose(text in "x[^\0]*", before in "[^\"]*", after in "[^\"]*") {
            let reply = format!("{before}{}{after}", serde_json::json!({"command": text}));
            prop_assert_eq!(parse(&reply).1, command(&text));
        }
    }
}
