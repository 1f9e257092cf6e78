//! What each package's store adds to the same commands through its client, as the caller's time.
//!
//! A package has a program that takes a port. For each line that it reads, with a contestant's
//! name and a number of milliseconds, it runs that one for so long and prints the microseconds
//! per call.

use crate::measure::{SAMPLE, figure, in_turn, records, row, table};
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use testkit::{Server, must, project_path};

/// The raw side has the same JSON work: it decodes the payload, or encodes the operand and decodes
/// the pick. `raw-txn` is the transaction that an edit with its session is. `raw-update` is a `GET`
/// and a `CAS` under a plain `ONCE`, with no look at what the codec loses.
const CONTESTANTS: [&str; 8] =
    ["raw-get", "get", "raw-txn", "edit", "raw-edit", "bare-edit", "raw-update", "update"];
const ROUNDS: usize = 41;
/// Long enough for the JVM and V8 to have compiled what they will.
const WARM_UP_ROUNDS: usize = 30;

const PYTHON: &str = "PYTHONPATH=src ../../.tools/python/bin/python tests/bench.py $PORT";
/// Maven would read the first request.
const JAVA: &str = r#"path=$(mvn -B -q -Pchecks -pl tests -am test-compile exec:exec -Dexec.executable=echo \
    -Dexec.classpathScope=test -Dexec.args=path=%classpath </dev/null 2>&1 | sed -n 's/.*path=//p' | tail -n 1)
    java -cp "$path" vstate.Bench $PORT"#;

/// A client, its package's folder, and the command for its program.
const STORES: [(&str, &str, &str); 6] = [
    ("redis-py", "python", PYTHON),
    ("asyncio", "python", PYTHON),
    ("ioredis", "node", "node test/bench.js $PORT"),
    ("go-redis", "go", "go run -buildvcs=false ./internal/bench $PORT"),
    ("Jedis", "java", JAVA),
    ("Spring", "java", JAVA),
];

pub fn report() {
    assert!(Command::new(project_path("scripts/clients")).status().unwrap().success());
    let columns = [
        "client",
        "get",
        "edit",
        "update",
        "edit without a receipt",
        "edit, over a raw EDIT",
        "raw GET, µs",
    ];
    table("A store's time on 4 KB, over that of the same raw commands", &columns);
    for (client, folder, program) in STORES {
        let server = Server::start();
        must!(server.client(), "VSTATE.SET bench:a", records(4096));
        let mut child = Command::new("sh")
            .args(["-ec", &format!("{program} {client}")])
            .current_dir(project_path("clients").join(folder))
            .env("PORT", server.port.to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut requests = child.stdin.take().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut sample = |index: usize| {
            writeln!(requests, "{} {}", CONTESTANTS[index], SAMPLE.as_millis()).unwrap();
            answers.next().expect("the program has ended").unwrap().parse().unwrap()
        };
        in_turn(CONTESTANTS.len(), WARM_UP_ROUNDS, &mut sample);
        let times = in_turn(CONTESTANTS.len(), ROUNDS, sample);
        drop(requests);
        assert!(child.wait().unwrap().success());

        let ratios = [(1, 0), (3, 2), (7, 6), (5, 4), (3, 4)]
            .map(|(a, b)| times[a].over(&times[b]).to_string());
        row(client, ratios.into_iter().chain([figure(times[0].median())]));
    }
}
