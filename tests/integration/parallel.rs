//! Runs side by side: how many, in what order, and what becomes of them on a busy host.

use crate::mock::{DONE, Mock};
use crate::streams::Api;
use crate::support::{self, Exits, Workspace, assert_fields, reply};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;
use serde_json::json;
use std::sync::atomic::{AtomicBool, Ordering};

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
fn beside_busy_loops_a_verdict_stands_or_the_run_is_flagged() {
    let workspace = Workspace::new();
    workspace.write("spin", reply("while :; do :; done"));
    workspace.run("--models reference --tasks S06 --dry-run").exits(0);
    // Threads and children share the affinity of the thread that starts them.
    let (this, mut one) = (Pid::from_raw(0), CpuSet::new());
    let all = sched_getaffinity(this).unwrap();
    one.set((0..CpuSet::count()).find(|cpu| all.is_set(*cpu).unwrap()).unwrap()).unwrap();
    sched_setaffinity(this, &one).unwrap();
    let is_done = AtomicBool::new(false);
    let outputs = std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let outputs = ["reference", "script:spin --time-limit 5 --results-dir spun"].map(|flags| {
            let mut run = workspace.vm_command(&format!("run --tasks S06 --models {flags}"));
            let folder = (!flags.contains("--results-dir")).then_some("--results-dir=results");
            run.args(folder).args(["--suite", support::suite()]).output()
        });
        is_done.store(true, Ordering::Relaxed);
        outputs
    });
    sched_setaffinity(this, &all).unwrap();
    let [_, spun] = outputs.map(|output| support::Printed::check(output.unwrap(), 0));
    spun.says(&["0 of 1 solved; 1 failed while starved of CPU"]);
    let record = workspace.only_run().record;
    assert!(record["cpu_wait_seconds"].as_f64().unwrap() > 0.0, "{record}");
    assert_fields(&record, json!({"starved": record["outcome"] != "passed"}));
}

#[test]
fn a_run_that_another_has_halted_has_met_no_fault_of_its_own() {
    let workspace = Workspace::with_stand_ins();
    let mut mock = Mock::run(&workspace, "provider: moonshot", "--repeats 3 --jobs 2");
    let [first, second] = [mock.next(), mock.next()];
    first.fail("429 Too Many Requests", json!({"type": "insufficient_quota", "message": "Pay"}));
    mock.wait_for("the model m is halted");
    second.say("no JSON");
    mock.exits(3);
    assert_eq!(workspace.column("end_reason"), ["provider_error", "halted"]);
}
