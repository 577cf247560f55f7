//! `bench` gives every figure. No time is held to anything here.

use crate::support::{self, Exits, Workspace};

const MEASURES: &str = "pooled_start_ms podman_run_ms exec_ms podman_exec_ms exec_overhead_ms
    podman_exec_overhead_ms verdict_ms podman_verdict_ms restore_ms floor_ms cold_boot_ms
    clone_memory_mib cold_memory_mib first_use_reads_mib cold_first_use_reads_mib first_use_ms
    cold_first_use_ms";

#[test]
#[ignore = "unpacks the image, and starts some thirty VMs"]
fn bench_measures_every_ratio_and_names_its_back_end() {
    let figures = Workspace::new().vm_command("bench --rounds 1 --json").exits(0).json();
    assert_eq!(figures["backend"], support::recorded_backend());
    assert_eq!(figures["notes"], serde_json::json!([]));
    let ratio = |key: &str| figures["ratios"][key].as_f64().unwrap_or_else(|| panic!("{figures}"));
    for key in
        ["pooled_start_vs_podman", "verdict_vs_podman", "restore_vs_floor", "restore_vs_cold"]
    {
        assert!(ratio(key) > 0.0, "{key}");
    }
    for name in MEASURES.split_whitespace() {
        let measure = &figures["measures"][name];
        assert!(measure["median"].is_number() && measure["p99"].is_number(), "{name}: {figures}");
    }
    // An overhead is a difference of two times. Only if noise makes it negative is there no ratio.
    let median = |name: &str| figures["measures"][name]["median"].as_f64().unwrap();
    assert_eq!(
        figures["ratios"]["exec_overhead_vs_podman"].is_number(),
        median("exec_overhead_ms") >= 0.0 && median("podman_exec_overhead_ms") > 0.0,
        "{figures}"
    );
    assert_eq!(figures["measures"]["clone_memory_mib"]["samples"], 16);
    assert!(
        ratio("clone_memory_vs_cold") < 0.5 && ratio("first_use_reads_vs_cold") < 0.1,
        "{figures}"
    );
}

#[test]
#[ignore = "generates the paper's twelve, and two instances twice"]
fn bench_times_generation_beside_the_papers_tasks() {
    let workspace = Workspace::new();
    let mut bench = workspace.vm_command("bench --generation F13-L1,F25-L1 --json");
    let figures = bench.exits(0).json();
    let count = |key: &str| figures[key].as_object().unwrap().len();
    assert_eq!([count("paper_seconds"), count("instance_seconds")], [12, 2]);
    for ratio in ["median_vs_paper", "speed_up"] {
        assert!(figures["generation"][ratio].as_f64() > Some(0.0), "{figures}");
    }
}

#[test]
#[ignore = "makes 110 runs, and reports on a thousand"]
fn bench_runs_a_matrix_of_stand_ins_and_says_so() {
    let figures = Workspace::new().vm_command("bench --scale 100 --json").exits(0).json();
    assert_eq!(figures["backend"], "stand-in");
    let whole = &figures["scale"][1];
    support::assert_fields(
        whole,
        serde_json::json!({"runs": 100, "at_a_time": 5, "resumed_runs": 1000}),
    );
    for name in ["tables_seconds", "report_cpu_seconds", "report_peak_memory_mib", "page_seconds"] {
        assert!(whole[name].is_number(), "{name}: {whole}");
    }
    assert!(whole["cpu_ms_per_turn"].as_f64().unwrap() > 0.0 && figures["scale"][0]["runs"] == 10);
}
