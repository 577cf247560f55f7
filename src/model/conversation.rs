//! What a model is sent: the prompts, the tools, and as many of the run's turns as are kept.

use super::reply::{Finish, Replay, Reply};
use crate::results::record::ToolCall;
use crate::util::text;
use serde_json::{Map, Value};

/// Twice the longest command, for its escapes.
const MAX_RESENT_ARGUMENT_BYTES: usize = 256 << 10;
const MAX_NAME_BYTES: usize = 64;
const NOT_RUN: &str = "Not run: only the first call of a reply is. Make one call at a time.";

#[derive(Debug, Default)]
pub struct Conversation {
    pub system: String,
    pub task: String,
    /// Empty unless the model is to reply with tool calls.
    pub tools: Vec<Tool>,
    pub turns: Vec<Turn>,
}

#[derive(Debug)]
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// A JSON schema.
    pub parameters: Map<String, Value>,
}

/// A reply, and what came of it. So a call and its result are kept, or dropped, together.
#[derive(Debug, Clone, Default)]
pub struct Turn {
    pub reply: String,
    /// In a form that a provider takes back.
    pub calls: Vec<ToolCall>,
    pub replay: Option<Replay>,
    /// The result of the first call, if there is one.
    pub observation: String,
}

impl Conversation {
    /// The turn that would follow those that it has.
    pub fn turn_of(&self, reply: Reply, observation: String) -> Turn {
        let calls = reply.details.tool_calls;
        let mut turn = Turn { reply: reply.text, calls, replay: reply.replay, observation };
        if !turn.calls.is_empty() && (self.tools.is_empty() || reply.finish != Finish::Complete) {
            turn.make_plain();
        }
        for index in 0..turn.calls.len() {
            let (earlier, rest) = turn.calls.split_at_mut(index);
            let call = &mut rest[0];
            if call.id.is_empty() || earlier.iter().any(|other| other.id == call.id) {
                // Some servers take only nine letters and digits.
                call.id = format!("c{:08x}", getrandom::u32().unwrap_or(index as u32));
            }
            make_acceptable(call);
        }
        turn
    }

    /// Without reasoning, which some servers leave out of the prompt.
    pub fn text_bytes(&self) -> usize {
        self.system.len() + self.task.len() + self.turns.iter().map(Turn::text_bytes).sum::<usize>()
    }

    pub fn turns_with_reasoning(&self) -> usize {
        self.turns.iter().filter(|turn| turn.reasoning_bytes().is_some()).count()
    }
}

impl Turn {
    pub fn text_bytes(&self) -> usize {
        let arguments: usize = self.calls.iter().map(|call| call.arguments.len()).sum();
        self.reply.len() + arguments + self.observation.len()
    }

    pub fn reasoning_bytes(&self) -> Option<usize> {
        self.replay.as_ref()?.reasoning_bytes
    }

    /// Leaves only text, which every provider takes. Returns whether there was more.
    pub fn make_plain(&mut self) -> bool {
        let had_more = self.replay.take().is_some() || !self.calls.is_empty();
        for ToolCall { name, arguments, .. } in self.calls.drain(..) {
            let name = text::head(&name, MAX_NAME_BYTES);
            let arguments = text::head(&arguments, MAX_RESENT_ARGUMENT_BYTES);
            self.reply += &format!("\n[A call of the tool {name}, with {arguments}]");
        }
        had_more
    }

    /// Some providers refuse every request that holds an empty message.
    pub(super) fn text_to_send(&self) -> Option<&str> {
        match self.reply.trim() {
            "" => self.calls.is_empty().then_some("(no reply)"),
            _ => Some(&self.reply),
        }
    }

    /// Adds to `fields` those that tie `call` to its reasoning, if that goes back too.
    pub(super) fn signed(&self, call: &ToolCall, mut fields: Value) -> Value {
        for (name, value) in call.signed.iter().filter(|_| self.reasoning_bytes().is_some()) {
            fields[name] = value.clone();
        }
        fields
    }

    /// Each call's id with its result. A provider refuses a call that has none.
    pub(super) fn results(&self) -> impl Iterator<Item = (&str, &str)> {
        let results = std::iter::once(self.observation.as_str()).chain(std::iter::repeat(NOT_RUN));
        self.calls.iter().map(|call| call.id.as_str()).zip(results)
    }
}

/// A broken name or broken arguments would get every later request refused. The result of the call
/// says what was wrong with them.
fn make_acceptable(call: &mut ToolCall) {
    let name = text::plain_name(text::head(&call.name, MAX_NAME_BYTES)).replace('.', "_");
    call.name = if name.is_empty() { "unnamed".to_owned() } else { name };
    let is_usable = call.arguments.len() <= MAX_RESENT_ARGUMENT_BYTES
        && serde_json::from_str::<Map<String, Value>>(&call.arguments).is_ok();
    if !is_usable {
        call.arguments = "{}".to_owned();
    }
}
