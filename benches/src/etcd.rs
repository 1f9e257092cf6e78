//! The Go package's mirror beside etcd's watch, on the same entries. The program in `benches/etcd`
//! has both sides' clients, and takes the samples.

use crate::measure::{SIZES, Series, document, figure, in_turn, row, table};
use serde_json::Value;
use std::io::{BufRead, BufReader, Lines, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{ChildStdout, Command, Stdio};
use tempfile::TempDir;
use testkit::{Running, Server, eventually, free_port, project_path};

const ROUNDS: usize = 9;
/// How many write at once in a sample, and for how many milliseconds.
const ALONE: (usize, usize) = (1, 600);
const TOGETHER: (usize, usize) = (16, 300);

const RULE: &str = "vstate.feeds \"svc: feed 64mb changes\"";
const SIDES: [&str; 3] =
    ["etcd, which syncs each commit", "vstate, `appendfsync always`", "vstate, no AOF"];

pub fn report() {
    let folder = TempDir::new().unwrap();
    let program = folder.path().join("etcdbench");
    output(Command::new(project_path("scripts/need")).arg("go"));
    let build = ["build", "-C", "benches/etcd", "-buildvcs=false", "-o"];
    output(Command::new("go").args(build).arg(&program).current_dir(project_path("")));
    let version = output(etcd().arg("--version"));
    println!("\n{}", version.lines().next().unwrap());

    let columns = [
        "change",
        "server",
        &format!("changes a second, {} writers", TOGETHER.0),
        "follower's bytes a change",
        "writer's bytes a change",
        "write to arrival, median, ms",
        "99th percentile, ms",
    ];
    table("A mirror and etcd's watch", &columns);
    for (write, (label, size)) in [("put", SIZES[0]), ("edit", SIZES[2])] {
        let etcd = Etcd::start();
        let synced = Server::with(&format!("{RULE}\nappendonly yes\nappendfsync always"));
        let unsynced = Server::with(RULE);
        let mut sides = [("etcd", etcd.port), ("vstate", synced.port), ("vstate", unsynced.port)]
            .map(|(side, port)| Sampler::start(&program, [side, &port.to_string(), write], size));
        let mut alone = SIDES.map(|_| Vec::new());
        let rates = in_turn(SIDES.len(), ROUNDS, |index| {
            alone[index].push(sides[index].sample(ALONE));
            let sample = sides[index].sample(TOGETHER);
            millis(&sample).count() as f64 / number(&sample["seconds"])
        });
        for ((side, rate), samples) in SIDES.iter().zip(rates).zip(alone) {
            let cells = [side.to_string(), rate.to_string()];
            // The first round was to warm up.
            row(&format!("{write}, {label}"), cells.into_iter().chain(summary(&samples[1..])));
        }
    }
}

/// Each client's bytes for a change, and the median and the 99th percentile of its time.
fn summary(samples: &[Value]) -> [String; 4] {
    let times = Series(samples.iter().flat_map(millis).collect());
    let each = |name| samples.iter().map(|s| number(&s[name])).sum::<f64>() / times.0.len() as f64;
    [each("followerBytes"), each("writerBytes"), times.median(), times.quantile(0.99)].map(figure)
}

fn millis(sample: &Value) -> impl Iterator<Item = f64> {
    sample["millis"].as_array().unwrap().iter().map(number)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn output(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{command:?} failed");
    String::from_utf8(output.stdout).unwrap()
}

fn etcd() -> Command {
    let mut command = Command::new(project_path("scripts/tool"));
    command.arg("etcd");
    command
}

struct Etcd {
    port: u16,
    process: Running,
    _folder: TempDir,
}

impl Etcd {
    fn start() -> Self {
        let (port, folder) = (free_port(), TempDir::new().unwrap());
        let [clients, peers] = [port, free_port()].map(|port| format!("http://127.0.0.1:{port}"));
        let child = etcd()
            .args(["--listen-client-urls", &clients, "--advertise-client-urls", &clients])
            .args(["--listen-peer-urls", &peers, "--initial-advertise-peer-urls", &peers])
            .args(["--initial-cluster", &format!("default={peers}"), "--log-level", "error"])
            // It keeps every revision, and a compaction would disturb the others' samples.
            .args(["--quota-backend-bytes", &(8_u64 << 30).to_string(), "--data-dir"])
            .arg(folder.path().join("data"))
            .spawn();
        let mut etcd = Self { port, process: Running(child.unwrap()), _folder: folder };
        eventually("etcd listens", || {
            assert!(etcd.process.0.try_wait().unwrap().is_none(), "etcd has exited");
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        etcd
    }
}

/// The program, for one side.
struct Sampler {
    process: Running,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Sampler {
    fn start(program: &Path, arguments: [&str; 3], size: usize) -> Self {
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = Running(command.spawn().unwrap());
        writeln!(process.0.stdin.as_ref().unwrap(), "{}", document(size)).unwrap();
        Self { answers: BufReader::new(process.0.stdout.take().unwrap()).lines(), process }
    }

    fn sample(&mut self, (writers, millis): (usize, usize)) -> Value {
        writeln!(self.process.0.stdin.as_ref().unwrap(), "{writers} {millis}").unwrap();
        serde_json::from_str(&self.answers.next().expect("the program has ended").unwrap()).unwrap()
    }
}
