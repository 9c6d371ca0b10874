//! What a call costs the function's shipped binary, over gRPC, beside its peers and beside a server
//! that does nothing.

mod client;
mod peers;
mod requests;
mod worst;

use std::net::SocketAddr;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use bytes::Bytes;
use clap::Parser;
use slipway_wire::proto::RunFunctionRequest;
use testkit::meter::Meter;
use testkit::ports;
use testkit::process::{Process, Scratch};

use self::client::{Client, framed};

/// Each cost is the median of so many rounds, each of which takes at least this much of the server's CPU time.
const ROUNDS: usize = 15;
const ROUND: Duration = Duration::from_secs(1);
const IN_FLIGHT: usize = 16;

#[derive(Parser)]
struct Arguments {
    /// Where a function-go-templating listens, started with --insecure on this machine.
    #[arg(long, value_name = "ADDRESS")]
    go_templating: Option<SocketAddr>,
    /// The same for function-patch-and-transform.
    #[arg(long, value_name = "ADDRESS")]
    patch_and_transform: Option<SocketAddr>,
    /// The length of the last run, which watches memory.
    #[arg(long, default_value_t = 100_000)]
    calls: usize,
}

struct Server {
    client: Client,
    meter: Meter,
    _process: Option<Process>,
}

impl Server {
    async fn start(name: &str, command: &mut Command, port: u16) -> Result<Self> {
        let process = Process::spawn(name, command)?;
        process.wait_for_port(port).await?;
        let client = Client::connect(([127, 0, 0, 1], port).into()).await?;
        Ok(Self {
            client,
            meter: Meter(process.id()),
            _process: Some(process),
        })
    }

    async fn ours() -> Result<Self> {
        let (mut command, port) = (
            Command::new(xpkg::binary::path("function-slipway")?),
            ports::free()?,
        );
        command.args([
            "--insecure",
            "--metrics-address=",
            &format!("--address=127.0.0.1:{port}"),
        ]);
        Self::start("function-slipway", &mut command, port).await
    }

    async fn floor(answer: &[u8]) -> Result<Self> {
        let (mut command, port, files) = (
            Command::new(xpkg::binary::path("floor")?),
            ports::free()?,
            Scratch::new()?,
        );
        command
            .arg(format!("127.0.0.1:{port}"))
            .arg(files.write("answer", answer)?);
        Self::start("the floor", &mut command, port).await
    }

    async fn at(address: SocketAddr) -> Result<Self> {
        ensure!(
            address.ip().is_loopback(),
            "{address} is not on this machine, so its CPU time cannot be read"
        );
        Ok(Self {
            client: Client::connect(address).await?,
            meter: Meter::listening_on(address.port())?,
            _process: None,
        })
    }

    /// Milliseconds of CPU, one call at a time.
    async fn round(&self, request: &Bytes) -> Result<f64> {
        self.client.call(request.clone()).await?;
        let (before, mut calls) = (self.meter.cpu()?, 0);
        while self.meter.cpu()? - before < ROUND {
            self.client
                .call_all(std::iter::repeat_n(request.clone(), 10), 1)
                .await?;
            calls += 10;
        }
        Ok((self.meter.cpu()? - before).as_secs_f64() * 1000.0 / f64::from(calls))
    }

    async fn peak_mebibytes(&self, request: &Bytes) -> Result<f64> {
        self.client
            .call_all(
                std::iter::repeat_n(request.clone(), 30 * IN_FLIGHT),
                IN_FLIGHT,
            )
            .await?;
        self.meter.peak_mebibytes()
    }
}

/// The cost of each call. They take turns, because a shared machine's speed drifts by more than a ratio can bear.
async fn costs(calls: &[(&Server, &Bytes)]) -> Result<Vec<f64>> {
    let mut rounds = vec![Vec::new(); calls.len()];
    for _ in 0..ROUNDS {
        for ((server, request), rounds) in calls.iter().zip(&mut rounds) {
            rounds.push(server.round(request).await?);
        }
    }
    rounds
        .iter_mut()
        .for_each(|rounds| rounds.sort_by(f64::total_cmp));
    Ok(rounds.iter().map(|rounds| rounds[ROUNDS / 2]).collect())
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let request = requests::settled(requests::ROSA)?;
    let objects = compare(&request, &arguments).await?;
    vary_size(&request, objects).await?;
    try_the_worst(&request).await?;
    endure(&request, arguments.calls).await
}

/// A fresh server for each claim, so that the peak is that claim's.
async fn try_the_worst(request: &RunFunctionRequest) -> Result<()> {
    println!(
        "\n{:<34} {:>10} {:>10} {:>11}",
        "The worst claims", "request", "CPU a call", "peak memory"
    );
    for (name, request) in worst::claims(request)? {
        let (ours, bytes) = (Server::ours().await?, framed(&request));
        let (cost, peak) = (ours.round(&bytes).await?, ours.meter.peak_mebibytes()?);
        println!(
            "{name:<34} {:>7} KB {cost:>7.2} ms {peak:>7.1} MiB",
            bytes.len() / 1000
        );
        ensure!(
            cost <= 50.0 && peak <= 32.0,
            "one claim may cost at most 50 ms and 32 MiB"
        );
    }
    println!();
    Ok(())
}

/// Prints a row for each server, and gives the number of objects in the answer.
async fn compare(request: &RunFunctionRequest, arguments: &Arguments) -> Result<usize> {
    let (ours, bytes) = (Server::ours().await?, framed(request));
    let answer = ours.client.call(bytes.clone()).await?;
    let objects = requests::objects_in(&answer)?;
    println!(
        "{} objects, {} KB in and {} KB out",
        objects.len(),
        bytes.len() / 1000,
        answer.len() / 1000
    );

    let mut servers = vec![
        ("function-slipway", ours, bytes.clone()),
        ("the floor", Server::floor(&answer).await?, bytes),
    ];
    let first_peer = servers.len();
    for (name, address, input) in [
        (
            "function-patch-and-transform",
            arguments.patch_and_transform,
            peers::patch_and_transform(&objects),
        ),
        (
            "function-go-templating",
            arguments.go_templating,
            peers::go_templating(&objects),
        ),
    ] {
        let Some(address) = address else { continue };
        let (peer, bytes) = (
            Server::at(address).await?,
            framed(&requests::with_input(request, &input)),
        );
        peers::check_same(
            name,
            &requests::objects_in(&peer.client.call(bytes.clone()).await?)?,
            &objects,
        )?;
        servers.push((name, peer, bytes));
    }

    let costs = costs(&Vec::from_iter(
        servers.iter().map(|(_, server, bytes)| (server, bytes)),
    ))
    .await?;
    let mut peaks = Vec::new();
    println!("{:<30} {:>10} {:>11}", "", "CPU a call", "peak memory");
    for ((name, server, bytes), cost) in servers.iter().zip(&costs) {
        let peak = server.peak_mebibytes(bytes).await?;
        println!("{name:<30} {cost:>7.2} ms {peak:>7.1} MiB");
        peaks.push(peak);
    }
    let lead = |figures: &[f64]| {
        figures[first_peer..]
            .iter()
            .map(|peer| peer / figures[0])
            .reduce(f64::min)
    };
    if let Some((cpu, memory)) = lead(&costs).zip(lead(&peaks)) {
        println!("1/{cpu:.1} of the faster peer's CPU, 1/{memory:.1} of the smaller one's memory");
    }
    Ok(objects.len())
}

async fn vary_size(request: &RunFunctionRequest, objects: usize) -> Result<()> {
    let (ours, large) = (
        Server::ours().await?,
        framed(&requests::grown(request, 10 * objects)?),
    );
    let first = framed(&RunFunctionRequest {
        required_resources: Default::default(),
        ..request.clone()
    });
    let count = requests::objects_in(&ours.client.call(large.clone()).await?)?.len();
    let costs = costs(&[(&ours, &first), (&ours, &framed(request)), (&ours, &large)]).await?;
    println!(
        "\nThe first call of a reconcile, requirements only: {:.2} ms",
        costs[0]
    );
    let (kilobytes, growth) = (large.len() / 1000, costs[2] / costs[1]);
    println!(
        "{count} objects in {kilobytes} KB: {:.2} ms, {growth:.1} times as much",
        costs[2]
    );
    Ok(())
}

/// A fresh server, so that the large request does not count.
async fn endure(request: &RunFunctionRequest, calls: usize) -> Result<()> {
    const READINGS: usize = 10;
    let (ours, varied) = (Server::ours().await?, requests::Varied::new(request)?);
    let nth = |number| -> Bytes { varied.nth(number) };
    requests::objects_in(&ours.client.call(nth(calls)).await?)?;
    print!(
        "MiB in use over {calls} calls, each for another tenant and every {}th with a new Input:",
        requests::NEW_INPUT_EVERY
    );
    for reading in 0..READINGS {
        ours.client
            .call_all(
                (reading * calls / READINGS..(reading + 1) * calls / READINGS).map(nth),
                4,
            )
            .await?;
        print!(" {:.1}", ours.meter.mebibytes()?);
    }
    println!();
    Ok(())
}
