//! Keys from a command, extra headers, and servers with certificates of their own.

use crate::mock::{DONE, Mock, STREAM};
use crate::server::Server;
use crate::streams::{Api, Stop};
use crate::support::{Exits, Workspace, contains, files_under};
use serde_json::json;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

#[test]
fn a_token_is_renewed_when_it_is_refused_and_a_command_that_fails_halts_its_model() {
    let workspace = Workspace::with_stand_ins();
    let server = Server::start();
    let entry = json!({
        "provider": "vertex", "model": "google/gemini-3.5-flash", "base_url": server.url,
        "api_key_command": "cat token; test ! -e revoked || { echo Log in again: $(cat token) >&2; exit 1; }",
        "headers": {"x-team": "red"}, "headers_env": {"x-gateway-key": "GATEWAY_KEY"},
    });
    workspace.write("models.yaml", json!({"models": {"m": entry}}).to_string());
    workspace.write("token", "first-secret-token\n");
    let mut run = workspace.run("--models m --models-file models.yaml --tasks S01 --repeats 3");
    let mock = Mock::start(run.env("GATEWAY_KEY", "gateway-secret-key"));
    let next = |token: &str| {
        let request = server.next();
        let bearer = format!("authorization: bearer {token}");
        for header in [&bearer, "x-team: red", "x-gateway-key: gateway-secret-key"] {
            assert!(request.head.contains(&format!("\n{header}\r")), "{}", request.head);
        }
        request
    };
    let refusal =
        json!({"error": {"message": "first-secret-token gateway-secret-key"}}).to_string();
    next("first-secret-token").respond(STREAM, Api::Chat.stream("OK", Stop::Done));
    workspace.write("token", "second-secret-token\n");
    next("first-secret-token").respond("401 Unauthorized", &refusal);
    next("second-secret-token").respond(STREAM, Api::Chat.stream(DONE, Stop::Done));
    workspace.write("revoked", "");
    workspace.write("token", "third-secret-token\n");
    next("second-secret-token").respond("401 Unauthorized", &refusal);
    let printed = mock.exits(3);
    printed
        .says(&["1 not run (api_key_command: it ended with exit status: 1: Log in again: [key])"]);

    assert_eq!(workspace.column("end_reason"), ["gave_up", "provider_error"]);
    assert_eq!(workspace.column("price_version")[0], "2026-12-29");
    assert!(!format!("{}{}", printed.stdout, printed.stderr).contains("-secret-"));
    let stored = files_under(&workspace.path("results"));
    assert!(stored.iter().all(|(_, bytes)| !contains(bytes, "-secret-")));
    assert!(stored.iter().any(|(_, bytes)| contains(bytes, r#""x-team": "red""#)));
}

#[test]
fn a_header_that_looks_like_a_secret_is_refused_and_not_shown() {
    let workspace = Workspace::new();
    workspace
        .write("m.yaml", "models: {m: {provider: vllm, model: m, headers: {X-Api-Key: hush}}}");
    let printed = workspace.command("doctor --models m --models-file m.yaml").exits(2);
    printed.says(&["m.yaml", "name a variable for X-Api-Key in headers_env"]);
    assert!(!printed.stderr.contains("hush"));
}

/// Refuses one request over TLS, with the status 404.
const TLS_SERVER: &str = "
import http.server, ssl
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain('cert.pem', 'key.pem')
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers['content-length']))
        self.send_error(404)
server = http.server.HTTPServer(('127.0.0.1', 0), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.handle_request()
";

#[test]
fn a_plain_self_signed_certificate_gets_advice_that_works() {
    let workspace = Workspace::with_stand_ins();
    let advice = "-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:";
    for (options, expected) in [(String::new(), advice), (format!("{advice}localhost"), "HTTP 404")]
    {
        let make =
            "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem";
        let words = make.split(' ').chain(options.split_whitespace());
        Command::new("openssl").args(words).current_dir(workspace.path("")).exits(0);
        let mut server = Command::new("python3");
        server.args(["-c", TLS_SERVER]).current_dir(workspace.path(""));
        let mut server = server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let mut run = workspace.run("--models vllm/m --tasks S01");
        run.env("HOSTED_VLLM_API_BASE", format!("https://localhost:{port}/v1"));
        run.env("SSL_CERT_FILE", "cert.pem").exits(3).says(&[expected]);
        server.wait().unwrap();
    }
}
