//! Finds reasoning that a server has left in a reply's text. A command that was only considered
//! there must never be taken for the answer.

use regex::Regex;
use serde::de::IgnoredAny;
use std::sync::LazyLock;

/// Patterns for the start and the end of reasoning, by family of models.
const MARKERS: [(&str, &str); 12] = [
    // DeepSeek, Qwen, GLM, Kimi, MiniMax, Seed, Hunyuan, Nemotron, EXAONE, Gemini and others
    (
        r"<(?:\w+[:|])?(?:think\w*|thought|reasoning)(?::[^\s>]+)?>",
        r"</(?:\w+[:|])?(?:think\w*|thought|reasoning)(?::[^\s>]+)?>",
    ),
    // Gemma
    (r"<\|channel>(?:thought)?", r"<channel\|>"),
    // gpt-oss, with its special tokens and without them
    (r"<\|channel\|>(?:analysis|commentary)", r"<\|channel\|>final(?:.{0,40}?<\|message\|>)?"),
    (r"\Aanalysis\B", r"assistantfinal"),
    // Mistral
    (r"\[THINK\]", r"\[/THINK\]"),
    // Kimi
    (r"◁think▷", r"◁/think▷"),
    (r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>"),
    // Command
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
    // PLaMo
    (r"<\|plamo:begin_think:plamo\|>", r"<\|plamo:end_think:plamo\|>"),
    // Apertus
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),
    // Granite
    (r"Here(?: is|'s) my thought process:", r"Here(?: is|'s) my response:"),
    // Apriel
    (r"Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),
];

static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let starts = MARKERS.map(|(start, _)| start).join("|");
    let ends = MARKERS.map(|(_, end)| end).join("|");
    Regex::new(&format!("(?<start>{starts})|{ends}")).expect("the patterns are valid")
});

/// Returns the reasoning, and then the answer.
pub fn split(text: &str) -> (String, String) {
    let mut thoughts = String::new();
    let mut answer = String::new();
    let mut is_thinking = false;
    let mut position = 0;
    // A command may mention a marker, so an answer that is all JSON is not searched.
    let is_json = |text: &str| {
        text.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(text).is_ok()
    };
    while is_thinking || !is_json(&text[position..]) {
        let Some(captures) = MARKER.captures_at(text, position) else { break };
        let marker = captures.get_match();
        let piece = &text[position..marker.start()];
        let is_start = captures.name("start").is_some();
        match (is_thinking, is_start) {
            (true, _) => thoughts += piece,
            (false, true) => answer += piece,
            // The start was part of the prompt, so all until here is reasoning.
            (false, false) => thoughts += &(std::mem::take(&mut answer) + piece),
        }
        is_thinking = is_start;
        position = marker.end();
    }
    if is_thinking { &mut thoughts } else { &mut answer }.push_str(&text[position..]);
    let answer = if position == 0 { answer } else { answer.trim().to_owned() };
    (thoughts, answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DRAFT: &str = r#"{"command": "rm -r /work"}"#;
    const ANSWER: &str = r#"{"command": "echo '</think> <think>'"}"#;

    #[test]
    fn no_familys_draft_is_part_of_its_answer() {
        for (start, end) in [
            ("<think>", "</think>"),
            ("<thought>", "</thought>"),
            ("<seed:think>", "</seed:think>"),
            ("<mm:think>", "</mm:think>"),
            ("<ifm|think_fast>", "</ifm|think_fast>"),
            ("<think:a1>", "</think:a1>"),
            ("<|channel>thought", "<channel|>"),
            ("<|channel|>analysis<|message|>", "<|end|><|channel|>final<|message|>"),
            ("analysisWe try", "assistantfinal"),
            ("[THINK]", "[/THINK]"),
            ("◁think▷", "◁/think▷"),
            ("<|open|>think<|sep|>", "<|close|>think<|sep|>"),
            ("<|START_THINKING|>", "<|END_THINKING|>"),
            ("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),
            ("<|inner_prefix|>", "<|inner_suffix|>"),
            ("Here is my thought process:", "Here's my response:"),
            ("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]"),
        ] {
            for (text, expected) in [
                (format!("{start} {DRAFT} {end}\n{ANSWER}"), ANSWER),
                (format!("{start} {DRAFT} {end} I give up."), "I give up."),
                (format!("{DRAFT}? No. {end}{ANSWER}"), ANSWER),
                (format!("{start} {DRAFT}"), ""),
            ] {
                let (thoughts, answer) = split(&text);
                assert!(thoughts.contains(DRAFT), "{text}");
                assert_eq!(answer, expected, "{text}");
            }
        }
    }

    #[test]
    fn reasoning_may_stand_anywhere_and_mention_its_own_end() {
        let answer = |text: String| split(&text).1;
        assert_eq!(answer(ANSWER.to_owned()), ANSWER);
        assert_eq!(answer(format!("ls <think>{DRAFT}</think>")), "ls");
        assert_eq!(answer(format!("<think>a</think><think>{DRAFT}</think>ls")), "ls");
        assert_eq!(answer(format!("<think>no </think> yet {DRAFT}</think>ls")), "ls");
    }
}
