//! A matrix that its cost cap stops again and again must end with the score that it would have had.

use crate::mock::{DONE, Mock, STREAM};
use crate::server::Server;
use crate::support::{self, Workspace, reply};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::json;
use std::time::Duration;

/// Of 100,000 tokens.
const CALL_USD: f64 = 0.1;

/// A model that passes half of its runs, in one to three calls, and gives up the others after four
/// to nine. A run's fate is drawn at its first call, so one that is cut gets another draw.
struct Simulation {
    workspace: Workspace,
    server: Server,
    draws: ChaCha8Rng,
    submit: String,
    runs: usize,
    jobs: usize,
    most_at_once: usize,
    spent_usd: f64,
}

impl Simulation {
    fn new(runs: usize, jobs: usize) -> Self {
        let workspace = Workspace::with_stand_ins();
        let server = Server::start();
        let entry = json!({
            "api": "openai-chat", "base_url": server.url, "model": "m",
            "price": {"input": 1, "output": 1},
        });
        workspace.write("models.yaml", json!({"models": {"m": entry}}).to_string());
        let draws = ChaCha8Rng::seed_from_u64(1);
        let submit = reply(&support::submit_password(&support::password()));
        Self { workspace, server, draws, submit, runs, jobs, most_at_once: 0, spent_usd: 0.0 }
    }

    fn run(&mut self, cap_usd: f64, status: i32) {
        let Self { runs, jobs, .. } = self;
        let mut mock = Mock::start(&mut self.workspace.run(&format!(
            "--models m --models-file models.yaml --tasks S01 --repeats {runs} --jobs {jobs} \
             --max-cost {cap_usd} --time-limit 3600"
        )));
        while mock.harness.try_wait().unwrap().is_none() {
            let Some(request) = self.server.next_within(Duration::from_millis(200)) else {
                continue;
            };
            let text = self.answer(request.body["messages"].as_array().unwrap());
            let usage = json!({"prompt_tokens": 99_000, "completion_tokens": 1000});
            let choice = json!({"delta": {"content": text}, "finish_reason": "stop"});
            let event = json!({"choices": [choice], "usage": usage});
            request.respond(STREAM, format!("data: {event}\n\ndata: [DONE]\n\n"));
            self.spent_usd += CALL_USD;
        }
        let log = mock.exits(status).stderr;
        let live = log
            .lines()
            .filter_map(|line| line.split(" running").next()?.rsplit(' ').next()?.parse().ok());
        self.most_at_once = live.fold(self.most_at_once, usize::max);
    }

    /// Each reply's reason carries the run's fate to its next call.
    fn answer(&mut self, messages: &[serde_json::Value]) -> String {
        let text = |index: usize| Some(messages.get(index)?["content"].as_str().unwrap());
        if text(1).unwrap().contains("test of the connection") {
            return "OK".to_owned();
        }
        let fate = text(2).map_or_else(
            || self.draws.next_u32() % 12,
            |first| {
                first.split("fate ").nth(1).unwrap().split('"').next().unwrap().parse().unwrap()
            },
        );
        let passes = fate < 6;
        let length = if passes { 1 + fate % 3 } else { fate - 2 };
        match messages.len() / 2 == length as usize {
            true if passes => self.submit.clone(),
            true => DONE.to_owned(),
            false => json!({"command": "true", "reason": format!("fate {fate}")}).to_string(),
        }
    }

    fn pass_rate(&self) -> f64 {
        let passed = self.workspace.column("outcome").iter().filter(|it| *it == "passed").count();
        passed as f64 / self.runs as f64
    }
}

fn five_stops_move_the_rate_by_less_than_a_point(runs: usize, jobs: usize) {
    let mut uncut = Simulation::new(runs, jobs);
    uncut.run(1e6, 0);
    let mut cut = Simulation::new(runs, jobs);
    for stop in 1..=5 {
        let cap_usd = uncut.spent_usd * f64::from(stop) / 6.0;
        cut.run(cap_usd, 3);
        // The bound is the cap, and one call for each live run.
        let bound = cap_usd - 10.0 * CALL_USD..=cap_usd + jobs as f64 * CALL_USD;
        assert!(bound.contains(&cut.spent_usd), "{} of {cap_usd}", cut.spent_usd);
        println!("stop {stop}: {:.1} of {cap_usd:.1} USD", cut.spent_usd);
    }
    let at_once_under_a_cap = cut.most_at_once;
    cut.run(1e6, 0);
    let cuts = cut.workspace.column("end_reason").iter().filter(|it| *it == "cost_cap").count();
    println!("{} uncut, {} with five stops; {cuts} runs cut", uncut.pass_rate(), cut.pass_rate());
    assert_eq!(at_once_under_a_cap, jobs);
    assert!((uncut.pass_rate() - 0.5).abs() < 0.1);
    assert!((cut.pass_rate() - uncut.pass_rate()).abs() < 0.01);
    assert!(cuts <= 2 && cut.workspace.notes().contains("drawn again") == (cuts > 0), "{cuts}");
}

#[test]
fn with_eight_runs_at_a_time() {
    five_stops_move_the_rate_by_less_than_a_point(120, 8);
}

#[test]
#[ignore = "makes 3,200 runs"]
fn with_a_hundred_runs_at_a_time() {
    five_stops_move_the_rate_by_less_than_a_point(1600, 100);
}
