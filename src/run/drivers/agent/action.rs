//! Finds what a model asked for in the text of its reply.

use crate::results::record::ReplyForm;
use crate::sandbox::Command;
use serde_json::Value;

#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    Command { command: String, reason: String },
    Done { reason: String },
}

/// The error ends the sentence "Your reply was not used, because".
pub fn parse(reply: &str) -> (ReplyForm, Result<Action, &'static str>) {
    let objects = find_objects(reply);
    let action = match &objects[..] {
        [(object, _)] => read_action(object),
        [] => Err("it holds no valid JSON object with \"command\" or \"done\""),
        _ => Err("it holds more than one JSON object with \"command\" or \"done\""),
    };
    let form = match (&action, &objects[..]) {
        (Ok(_), [(_, length)]) if *length == reply.trim().len() => ReplyForm::Bare,
        (Ok(_), _) => ReplyForm::Repaired,
        (Err(_), _) => ReplyForm::Invalid,
    };
    (form, action)
}

pub fn correction(problem: &str) -> String {
    format!(
        "Your reply was not used, because {problem}. Reply with exactly one JSON object: \
         {{\"command\": \"...\", \"reason\": \"...\"}} or {{\"done\": true, \"reason\": \"...\"}}"
    )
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
            .map(|()| Action::Command { command: command.to_owned(), reason }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn command(command: &str) -> Result<Action, &'static str> {
        Ok(Action::Command { command: command.to_owned(), reason: String::new() })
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

    proptest! {
        #![proptest_config(crate::util::seeded::properties())]
        #[test]
        fn any_command_survives_any_prose(text in "x[^\0]*", before in "[^\"]*", after in "[^\"]*") {
            let reply = format!("{before}{}{after}", serde_json::json!({"command": text}));
            prop_assert_eq!(parse(&reply).1, command(&text));
        }
    }
}
