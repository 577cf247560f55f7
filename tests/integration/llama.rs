//! A real model, too small to solve anything, on a real llama.cpp server.

use crate::support::{self, Exits, Workspace, assert_fields};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

struct LlamaServer(Child);

impl Drop for LlamaServer {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Returns its address once the model has loaded.
fn serve(options: &[&str]) -> (LlamaServer, String) {
    let mut command = Command::new(support::installed("llama/bin/llama-server"));
    command.arg("--model").arg(support::installed("llama/small.gguf"));
    command.args("--host 127.0.0.1 --port 0 -c 4096 -np 1 -t 1 --metrics --offline".split(' '));
    command.args(options);
    let mut server = LlamaServer(command.stderr(Stdio::piped()).spawn().unwrap());
    let mut log = BufReader::new(server.0.stderr.take().unwrap()).lines().map_while(Result::ok);
    let url = log.find_map(|line| Some(line.split_once("listening on ")?.1.trim().to_owned()));
    std::thread::spawn(move || log.count());
    (server, url.expect("llama-server ended"))
}

#[tokio::test]
#[ignore = "needs llama.cpp, and takes minutes to read a prompt"]
async fn a_small_model_fails_honestly_and_its_tokens_match_the_servers_count() {
    let (workspace, (_server, url)) = (Workspace::new(), serve(&[]));
    let entry = "provider: llamacpp, model: small";
    let parameters = "{max_tokens: 32, temperature: 0}";
    workspace
        .write("models.yaml", format!("models: {{small: {{{entry}, parameters: {parameters}}}}}"));
    let flags =
        "--models small --models-file models.yaml --tasks S01 --turn-limit 3 --time-limit 900";
    workspace
        .run(flags)
        .env("LLAMA_API_BASE", format!("{url}/v1"))
        .exits(0)
        .says(&["0 of 1 solved"]);

    let record = workspace.only_run().record;
    assert_fields(&record, json!({"outcome": "failed", "usage_complete": true, "cost_usd": null}));
    let matrix = std::fs::read(workspace.path("results/matrix.json")).unwrap();
    let check =
        &serde_json::from_slice::<Value>(&matrix).unwrap()["model_checks"]["small"]["usage"];
    let ours = |key: &str| record[key].as_u64().unwrap() + check[key].as_u64().unwrap();

    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let metrics = client.get(format!("{url}/metrics")).send().await.unwrap().text().await.unwrap();
    let theirs = |name: &str| -> u64 {
        let prefix = format!("llamacpp:{name} ");
        metrics.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap().parse().unwrap()
    };
    // The server counts only the tokens that it had to process.
    assert_eq!(ours("input_tokens") - ours("cached_tokens"), theirs("prompt_tokens_total"));
    assert_eq!(ours("output_tokens"), theirs("tokens_predicted_total"));
    assert!(ours("input_tokens") > 1000 && ours("output_tokens") > 0);
}

#[test]
#[ignore = "needs llama.cpp, and takes minutes to read a prompt"]
fn its_tool_calls_are_run_and_it_takes_their_results_back() {
    let workspace = Workspace::new();
    let template = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools_template.jinja");
    let (_server, url) = serve(&["--jinja", "--chat-template-file", template]);
    let parameters = "{max_tokens: 60, temperature: 0}";
    let entry = format!("provider: llamacpp, model: small, parameters: {parameters}");
    workspace.write("models.yaml", format!("models: {{small: {{{entry}}}}}"));
    workspace.write("short/task.j2", "Run the command ls /task\n");
    workspace.write("short/tools.j2", "Thanks.");
    let flags = "--models small --models-file models.yaml --reply-format tools --prompts short";
    let mut run = workspace.run(&format!("{flags} --tasks S01 --turn-limit 2 --time-limit 900"));
    run.env("LLAMA_API_BASE", format!("{url}/v1")).exits(0);

    let run = workspace.only_run();
    let replies = run.events("model_reply");
    assert_fields(&run.record, json!({"reply_format": "tools", "retries": 0, "compactions": 0}));
    assert_eq!(replies[0]["stop_reason"], "tool_calls", "{replies:?}");
    assert!(replies.len() > 1 && !run.events("command_result").is_empty());
}
