//! Runs side by side: how many, and in what order.

use crate::mock::{DONE, Mock};
use crate::streams::Api;
use crate::support::Workspace;
use serde_json::json;

#[test]
fn a_throttled_provider_holds_up_no_other() {
    let workspace = Workspace::with_stand_ins();
    let mut mock =
        Mock::start(&mut workspace.run("--models kimi,anthropic --tasks S01 --repeats 3 --jobs 2"));
    (0..2).for_each(|_| mock.next().say("OK"));
    let mut first = [mock.next(), mock.next()];
    first.sort_by_key(|call| call.api == Api::Messages);
    let [throttled, other] = first;
    assert_eq!([throttled.api, other.api], [Api::Chat, Api::Messages]);
    throttled.fail("429 Too Many Requests", json!({"code": "rate_limit_exceeded"}));

    // Its second try is left unanswered until the other model has made all of its runs.
    let throttled = mock.next();
    other.say(DONE);
    for _ in 0..2 {
        let call = mock.next();
        assert_eq!(call.api, Api::Messages);
        call.say(DONE);
    }
    mock.wait_for("anthropic 0/3");
    throttled.say(DONE);
    [mock.next(), mock.next()].into_iter().for_each(|call| call.say(DONE));
    mock.exits(0).says(&["6 of 6 done, 0 running"]);
}

#[test]
fn a_models_calls_wait_for_each_other_off_the_clock() {
    let workspace = Workspace::with_stand_ins();
    let mut mock =
        Mock::run(&workspace, "provider: moonshot, max_concurrent: 1", "--repeats 2 --jobs 2");
    let mut first = mock.next();
    let prompts = || workspace.traces().matches(r#""type":"prompt""#).count();
    // The second run asks for its slot just after its prompt, and nothing announces that.
    let mut beats_since = 0;
    first.keep_alive(|| {
        beats_since += u32::from(prompts() == 2);
        beats_since < 20
    });
    first.request.send(first.api.stream(DONE, crate::streams::Stop::Done));
    drop(first);
    mock.next().say(DONE);
    mock.exits(0);
    assert_eq!(workspace.traces().matches(r#""type":"wait""#).count(), 1);
}

#[test]
fn a_halt_lets_live_runs_finish_and_one_that_cannot_has_met_no_fault_of_its_own() {
    let workspace = Workspace::with_stand_ins();
    let mut mock = Mock::run(&workspace, "provider: moonshot", "--repeats 4 --jobs 3");
    let [first, second, third] = [mock.next(), mock.next(), mock.next()];
    let no_credit = json!({"type": "insufficient_quota", "message": "Pay"});
    first.fail("429 Too Many Requests", no_credit.clone());
    mock.wait_for("the model m is halted");
    second.fail("429 Too Many Requests", no_credit);
    mock.wait_for("2 quarantined");
    third.say("no JSON");
    mock.next().say(DONE);
    mock.exits(3).says(&["1 not run"]);
    assert_eq!(workspace.column("end_reason"), ["provider_error", "halted", "gave_up"]);
}

#[test]
fn a_call_that_is_tried_again_after_a_servers_error_holds_no_other_run_back() {
    let workspace = Workspace::with_stand_ins();
    let mut mock = Mock::run(&workspace, "provider: moonshot", "--repeats 3 --jobs 2");
    let [failing, other] = [mock.next(), mock.next()];
    failing.fail("500 Internal Server Error", json!({"message": "down"}));
    let retried = mock.next();
    other.say(DONE);
    mock.next().say(DONE);
    retried.say(DONE);
    mock.exits(0);
}
