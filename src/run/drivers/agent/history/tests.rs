use super::*;
use crate::model::Replay;
use crate::results::record::{Spend, ToolCall, Usage};
use crate::run::drivers::tools;
use proptest::prelude::*;

fn signed(text: String) -> Reply {
    Reply { text, replay: Some(Replay::new("signed".into(), true)), ..Reply::default() }
}

fn spend(input_tokens: u64, output_tokens: u64) -> Spend {
    let usage = Usage { input_tokens, output_tokens, ..Usage::default() };
    Spend { usage: Some(usage), ..Spend::default() }
}

/// `sizes` are of each turn's reply and observation.
fn history(max_input_tokens: Option<u64>, sizes: &[(usize, usize)]) -> History {
    let policy = Policy { max_input_tokens, signs_history: true, ..Policy::default() };
    let conversation = Conversation {
        system: "s".repeat(1000),
        task: "t".into(),
        tools: tools::definitions(),
        turns: Vec::new(),
    };
    let mut history = History::new(conversation, &policy);
    for (reply, observation) in sizes {
        history.push(signed("é".repeat(reply / 2)), "o".repeat(*observation));
    }
    history
}

#[test]
fn old_turns_go_before_the_window_is_full_and_reasoning_that_signs_them_goes_too() {
    assert!(history(Some(5501), &[(0, 1000); 10]).fit().is_none());
    for (signs_history, with_reasoning) in [(true, 0), (false, 5)] {
        let mut history = history(Some(5400), &[(0, 1000); 10]);
        history.policy.signs_history = signs_history;
        let compaction = history.fit().unwrap();
        assert_eq!((compaction.dropped_turns, compaction.kept_turns), (5, 5));
        let notice = "5 oldest turn(s) were dropped to fit your context.]";
        assert!(compaction.last_observation.ends_with(notice));
        assert_eq!(history.conversation.turns_with_reasoning(), with_reasoning);
        assert!(history.fit().is_none());
    }
}

#[test]
fn the_providers_count_replaces_the_estimate() {
    let mut history = history(Some(5000), &[(0, 1000)]);
    history.push(Reply { spend: spend(900, 4200), ..signed("r".into()) }, "o".into());
    assert_eq!(history.fit().unwrap().dropped_turns, 1);
}

#[test]
fn reasoning_that_is_not_sent_back_takes_no_room() {
    let mut history = history(Some(5000), &[]);
    let reply = Reply { text: "r".into(), spend: spend(900, 22_000), ..Reply::default() };
    history.push(reply, "o".repeat(4000));
    assert!(history.fit().is_none());
}

#[test]
fn a_refused_request_is_tried_as_plain_text_without_the_last_reply_and_shorter() {
    let mut history = history(None, &[(2, 2), (2, 2)]);
    for expected in [&["é", "é"][..], &["é", WITHHELD], &[WITHHELD]] {
        history.mend(FaultKind::BadRequest).unwrap();
        assert!(history.conversation.turns.iter().map(|turn| &turn.reply).eq(expected));
    }
    assert!(history.mend(FaultKind::BadRequest).is_none());
}

#[test]
fn one_that_has_grown_much_is_first_tried_shorter_and_made_whole_if_that_fails() {
    let mut history = history(None, &[(2, 1000), (2, 9000)]);
    let first = history.mend(FaultKind::BadRequest).unwrap();
    assert!(matches!(first.cause, CompactionCause::Suspected) && first.kept_turns == 1);
    let second = history.mend(FaultKind::BadRequest).unwrap();
    assert!(matches!(second.cause, CompactionCause::Rejected) && second.kept_turns == 2);
    assert_eq!(second.last_observation.len(), 9000);
}

#[test]
fn an_empty_reply_is_an_overflow_only_if_it_fell_short_of_the_output_limit() {
    for (text, output_tokens, is_overflow) in [("", 9, true), ("", 1000, false), ("{", 9, false)] {
        let mut history = history(None, &[(2, 1000); 4]);
        history.policy.max_output_tokens = Some(1000);
        let spend = spend(8000, output_tokens);
        let reply = Reply { finish: Finish::Truncated, spend, ..signed(text.into()) };
        assert_eq!(history.make_room_after(&reply).is_some(), is_overflow);
        assert!(history.make_room_after(&reply).is_none());
    }
}

proptest! {
    #![proptest_config(crate::util::seeded::properties())]
    #[test]
    fn overflows_end_soon_with_the_prompts_intact(
        sizes in prop::collection::vec((0..9000usize, 0..9000usize), 0..30),
        argument_bytes in 0..9000usize,
    ) {
        let mut history = history(None, &sizes);
        let mut reply = signed(String::new());
        let arguments = format!(r#"{{"command": "{}"}}"#, "x".repeat(argument_bytes));
        reply.details.tool_calls.push(ToolCall { arguments, ..ToolCall::default() });
        history.push(reply, "o".into());
        let rounds = std::iter::from_fn(|| history.mend(FaultKind::ContextOverflow)).take(20).count();
        prop_assert!(rounds < 20 && history.turn_bytes() <= 2 * MIN_TEXT_BYTES);
        prop_assert_eq!(history.bytes() - history.turn_bytes(), 1001);
    }
}
