use clap::Parser;
#[derive(Parser)]
enum C {
    Supervise(crackmebench::process::supervisor::Arguments),
}
#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let C::Supervise(a) = C::parse();
    crackmebench::process::supervisor::supervise(a).await
}
