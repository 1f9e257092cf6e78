//! Runs the worker in examples/, several at once on one run.

use crate::shell::{Shell, python};
use serde_json::{Value, json};
use std::io::Read;
use std::process::Stdio;
use testkit::{Running, Server, eventually, project_path, run};

const LEASE_MS: i64 = 1500;

struct Worker {
    process: Running,
}

impl Worker {
    fn start(shell: &Shell, server: &Server, task_ms: i32) -> Self {
        let (python, port) = (python(), server.port);
        let line = format!(
            "exec {python} examples/python/worker.py {port} --lease-ms {LEASE_MS} --task-ms {task_ms}"
        );
        Self { process: Running(shell.command(&line).stdout(Stdio::piped()).spawn().unwrap()) }
    }

    fn signal(&self, shell: &Shell, name: &str) {
        shell.run(&format!("kill -{name} {}", self.process.0.id()));
    }

    /// What it has printed when it ends by itself.
    fn report(mut self) -> String {
        eventually("the worker ends", || self.process.0.try_wait().unwrap().is_some());
        let mut report = String::new();
        self.process.0.stdout.take().unwrap().read_to_string(&mut report).unwrap();
        assert!(report.ends_with("every task is done\n"), "{report}");
        report
    }
}

fn tasks(server: &Server) -> Value {
    let reply = run!(server.client(), "GET example:run");
    let entry: Value =
        if reply == "nil" { json!({}) } else { serde_json::from_str(reply.text()).unwrap() };
    entry["tasks"].clone()
}

#[test]
fn python_workers_finish_each_task_once_though_one_dies_and_one_stalls() {
    let server = Server::start();
    let variables = vec![("PYTHONPATH", "clients/python/src".into())];
    let shell = Shell { folder: project_path(""), variables };
    let deadline = |task: usize| tasks(&server)[task]["until"].as_i64();

    let dying = Worker::start(&shell, &server, 3_600_000);
    eventually("the first batch is claimed", || deadline(0).is_some());
    let claimed = deadline(0);
    eventually("its lease is renewed", || deadline(0) > claimed);

    let stalling = Worker::start(&shell, &server, 3000);
    eventually("the second batch is claimed", || deadline(9).is_some());
    stalling.signal(&shell, "STOP");
    drop(dying);

    let others = [(); 3].map(|()| Worker::start(&shell, &server, 10));
    let mut reports = others.map(Worker::report).concat();
    stalling.signal(&shell, "CONT");
    let late = stalling.report();
    assert!(late.contains("lost "), "{late}");
    reports += &late;

    let tasks = tasks(&server);
    for id in 0..100 {
        let tries = &tasks[id]["tries"];
        assert_eq!(
            tasks[id],
            json!({"id": id, "state": "done", "tries": tries, "result": id * id})
        );
        assert_eq!(reports.matches(&format!("finished {id} ")).count(), 1, "{id}: {reports}");
    }
    for abandoned in [0, 4, 9] {
        assert!(tasks[abandoned]["tries"].as_i64() > Some(1), "{reports}");
    }
}
