//! Keeps a conversation within a model's context window.
//!
//! The prompts always stay. Old turns go first, whole; the latest is cut only if it alone is too long.

use crate::model::{Conversation, Finish, Policy, Reply, Turn};
use crate::results::record::{Compaction, CompactionCause, FaultKind};
use crate::util::text;

/// For text that the provider has not counted yet. Hex dumps are about this dense.
const TOKENS_PER_NEW_BYTE: f64 = 0.5;
/// How full a compaction leaves the window. Each one loses the provider's cache, so they should be rare.
const FILL: f64 = 0.6;
/// A reply or an observation is never cut to less.
const MIN_TEXT_BYTES: usize = 256;
const WITHHELD: &str = "(this reply could not be sent back)";

pub struct History {
    conversation: Conversation,
    policy: Policy,
    /// This many bytes of the conversation are known to be this many tokens.
    counted: (usize, f64),
    /// The room for turns, as learnt from a request that was too long.
    learnt_bytes: usize,
    /// Follows the notice that turns were dropped.
    reminder: Option<String>,
    /// The text in the last request that the provider took.
    accepted_bytes: usize,
    /// Whether less history has been tried in this turn, for a refusal with no known cause.
    has_suspected_length: bool,
    /// The turns and `counted` as they were before that, in case it does not help.
    undo: Option<(Vec<Turn>, (usize, f64))>,
    has_made_room: bool,
}

impl History {
    pub fn new(conversation: Conversation, policy: &Policy) -> Self {
        Self {
            conversation,
            policy: *policy,
            counted: (0, 0.0),
            learnt_bytes: usize::MAX,
            reminder: None,
            accepted_bytes: 0,
            has_suspected_length: false,
            undo: None,
            has_made_room: false,
        }
    }

    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    pub fn remind_of(&mut self, reminder: Option<&str>) {
        self.reminder = reminder.map(str::to_owned);
    }

    pub fn push(&mut self, reply: Reply, observation: String) {
        let usage = reply.spend.usage;
        let turn = self.conversation.turn_of(reply, observation);
        self.counted = match usage {
            Some(usage) if turn.reasoning_bytes().is_some() => {
                (self.bytes() + size_of_turn(&turn) - turn.observation.len(), usage.total() as f64)
            }
            // Not every server says how much of the output was reasoning.
            Some(usage) => (self.bytes(), usage.input_tokens as f64),
            None => self.counted,
        };
        self.accepted_bytes = self.conversation.text_bytes();
        self.has_suspected_length = false;
        self.undo = None;
        self.has_made_room = false;
        self.conversation.turns.push(turn);
    }

    /// Compacts, once in a turn, if `reply` was cut off because the window had no room for it.
    pub fn make_room_after(&mut self, reply: &Reply) -> Option<Compaction> {
        let is_empty = reply.text.trim().is_empty() && reply.details.tool_calls.is_empty();
        let is_short = reply.spend.usage.is_none_or(|usage| {
            let limit = self.policy.max_output_tokens.unwrap_or(usage.input_tokens);
            usage.output_tokens < limit / 2
        });
        let is_full = match reply.finish {
            Finish::WindowFull => true,
            Finish::Truncated => is_empty && is_short,
            _ => false,
        };
        if !is_full || std::mem::replace(&mut self.has_made_room, true) {
            return None;
        }
        self.undo = None;
        self.shrink(self.turn_bytes() / 2, CompactionCause::Overflow)
    }

    /// Compacts if the next request would otherwise be too long.
    pub fn fit(&mut self) -> Option<Compaction> {
        let in_bytes = |tokens: u64| (self.bytes() as f64 * tokens as f64 / self.tokens()) as usize;
        let window = self.policy.max_input_tokens.map_or(usize::MAX, in_bytes);
        let room = window.saturating_sub(self.bytes() - self.turn_bytes()).min(self.learnt_bytes);
        if self.turn_bytes() <= room {
            return None;
        }
        self.shrink((room as f64 * FILL) as usize, CompactionCause::Estimate)
    }

    /// Changes the history, if that could cure the fault.
    pub fn mend(&mut self, kind: FaultKind) -> Option<Compaction> {
        match kind {
            FaultKind::ContextOverflow => {
                self.learnt_bytes = self.turn_bytes() * 3 / 4;
                self.shrink(self.turn_bytes() / 2, CompactionCause::Overflow)
            }
            FaultKind::BadRequest => {
                if let Some((turns, counted)) = self.undo.take() {
                    self.conversation.turns = turns;
                    self.counted = counted;
                }
                // Servers word an overflow in more ways than can be listed.
                let has_grown = self.conversation.text_bytes() > self.accepted_bytes * 5 / 4;
                let shortened = if has_grown { self.suspect_length() } else { None };
                shortened.or_else(|| self.drop_suspect_content()).or_else(|| self.suspect_length())
            }
            _ => None,
        }
    }

    /// Nothing is learnt of the window, since the cause may have been another.
    fn suspect_length(&mut self) -> Option<Compaction> {
        if std::mem::replace(&mut self.has_suspected_length, true) {
            return None;
        }
        let before = (self.conversation.turns.clone(), self.counted);
        let compaction = self.shrink(self.turn_bytes() / 2, CompactionCause::Suspected)?;
        self.undo = Some(before);
        Some(compaction)
    }

    /// Takes out what a provider could choke on: first all that is not plain text, and then the
    /// latest reply, which is the only one that it has not accepted before.
    fn drop_suspect_content(&mut self) -> Option<Compaction> {
        let bytes_before = self.bytes();
        let tokens_before = self.tokens();
        let turns = &mut self.conversation.turns;
        let mut has_changed = false;
        for turn in turns.iter_mut() {
            has_changed |= turn.make_plain();
        }
        if !has_changed {
            turns.last_mut().filter(|turn| turn.reply != WITHHELD)?.reply = WITHHELD.to_owned();
        }
        self.recount(bytes_before, tokens_before);
        Some(self.describe(CompactionCause::Rejected, 0, bytes_before))
    }

    fn turn_bytes(&self) -> usize {
        self.conversation.turns.iter().map(size_of_turn).sum()
    }

    fn bytes(&self) -> usize {
        self.conversation.system.len() + self.conversation.task.len() + self.turn_bytes()
    }

    fn tokens(&self) -> f64 {
        let (bytes, tokens) = self.counted;
        tokens + self.bytes().saturating_sub(bytes) as f64 * TOKENS_PER_NEW_BYTE
    }

    /// Brings the turns down to about `target` bytes. `None` if nothing more can go.
    fn shrink(&mut self, target: usize, cause: CompactionCause) -> Option<Compaction> {
        let (bytes_before, tokens_before, mut dropped) = (self.bytes(), self.tokens(), 0);
        while self.turn_bytes() > target && self.conversation.turns.len() > 1 {
            self.conversation.turns.remove(0);
            dropped += 1;
        }
        let last = self.conversation.turns.last_mut()?;
        let mut has_changed = dropped > 0;
        let reply_bytes = |turn: &Turn| size_of_turn(turn) - turn.observation.len();
        let share = target.saturating_sub(last.observation.len()).max(target / 2);
        if reply_bytes(last) > share.max(MIN_TEXT_BYTES) {
            last.make_plain();
            cut(&mut last.reply, share);
            has_changed = true;
        }
        let share = target.saturating_sub(reply_bytes(last));
        has_changed |= cut(&mut last.observation, share);
        if dropped > 0 {
            last.observation +=
                &format!("\n[Your {dropped} oldest turn(s) were dropped to fit your context.]");
            last.observation.extend(self.reminder.iter().map(|reminder| format!("\n{reminder}")));
        }
        for turn in self.conversation.turns.iter_mut().filter(|_| self.policy.signs_history) {
            has_changed |= turn.replay.take().is_some();
        }
        self.recount(bytes_before, tokens_before);
        has_changed.then(|| self.describe(cause, dropped, bytes_before))
    }

    fn recount(&mut self, bytes_before: usize, tokens_before: f64) {
        self.counted = (self.bytes(), tokens_before * self.bytes() as f64 / bytes_before as f64);
    }

    fn describe(
        &self,
        cause: CompactionCause,
        dropped_turns: usize,
        bytes_before: usize,
    ) -> Compaction {
        let turns = &self.conversation.turns;
        Compaction {
            cause,
            dropped_turns,
            kept_turns: turns.len(),
            bytes_before,
            bytes_after: self.bytes(),
            last_observation: turns.last().map(|turn| turn.observation.clone()).unwrap_or_default(),
        }
    }
}

fn size_of_turn(turn: &Turn) -> usize {
    turn.text_bytes() + turn.reasoning_bytes().unwrap_or(0)
}

/// Takes out the middle. Returns whether there was any need.
fn cut(whole: &mut String, limit: usize) -> bool {
    const MARK: &str = "\n[... cut to fit your context ...]\n";
    let limit = limit.max(MIN_TEXT_BYTES);
    let (is_too_long, half) = (whole.len() > limit, (limit - MARK.len()) / 2);
    if is_too_long {
        *whole = [text::head(whole, half), MARK, text::tail(whole, half)].concat();
    }
    is_too_long
}

#[cfg(test)]
mod tests;
