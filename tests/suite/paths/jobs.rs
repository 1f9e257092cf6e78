//! The jobs in docs/paths.md, each with 16 workers racing on one key.

use serde_json::{Value, json};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use testkit::{Client, Reply, Server, must, now_ms, run, scale};

const WORKERS: usize = 16;

fn with_entry(payload: Value) -> Server {
    let server = Server::start();
    must!(server.client(), "VSTATE.SET k", payload.to_string().into_bytes());
    server
}

fn with_tasks(count: usize, state: &str) -> Server {
    let tasks: Vec<_> = (0..count).map(|id| json!({"id": id, "state": state})).collect();
    with_entry(json!({ "tasks": tasks }))
}

fn payload(server: &Server) -> Value {
    serde_json::from_slice(run!(server.client(), "VSTATE.GET k")[1].bytes()).unwrap()
}

/// What each worker's `work` gives. They start together.
fn race<T: Send>(server: &Server, work: impl Fn(&mut Client, usize) -> T + Sync) -> Vec<T> {
    let (start, work) = (&Barrier::new(WORKERS), &work);
    thread::scope(|scope| {
        let spawn = |worker| {
            let mut c = server.client();
            scope.spawn(move || {
                start.wait();
                work(&mut c, worker)
            })
        };
        let threads: Vec<_> = (0..WORKERS).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// The outcome of an edit that is applied, or `None` for `UNMET`.
#[track_caller]
fn attempt(c: &mut Client, options: &str) -> Option<Reply> {
    let reply = run!(c, "VSTATE.EDIT k PRESENT", options);
    assert!(reply[0] == "OK" || reply[0] == "UNMET", "{reply}");
    (reply[0] == "OK").then_some(reply)
}

/// Repeats an edit until it is `UNMET`, and gives the numbers that its first pick had.
fn drain(c: &mut Client, options: &str) -> Vec<usize> {
    let taken = std::iter::from_fn(|| attempt(c, options));
    taken
        .flat_map(|reply| serde_json::from_slice::<Vec<usize>>(reply[2][0].bytes()).unwrap())
        .collect()
}

#[track_caller]
fn assert_each_once(mut numbers: Vec<usize>, count: usize) {
    numbers.sort();
    assert_eq!(numbers, Vec::from_iter(0..count));
}

#[test]
fn updates_by_id_reach_their_own_task_while_others_are_removed() {
    let count = scale(320, 3200);
    let server = with_tasks(count, "running");
    race(&server, |c, worker| {
        for id in (worker..count).step_by(WORKERS) {
            let update = format!(r#"PUT $.tasks[?@.id=={id}].state "done:{id}""#);
            if id % 3 == 0 {
                must!(c, format!("VSTATE.EDIT k PRESENT REMOVE $.tasks[?@.id=={id}]"));
            }
            assert_eq!(attempt(c, &update).is_some(), id % 3 != 0);
        }
    });
    let left = (0..count).filter(|id| id % 3 != 0);
    let left: Value = left.map(|id| json!({"id": id, "state": format!("done:{id}")})).collect();
    assert_eq!(payload(&server)["tasks"], left);
}

#[test]
fn each_of_1000_tasks_is_claimed_by_exactly_one_of_the_workers_that_take_batches() {
    let server = with_tasks(1000, "queued");
    let queued = r#"$.tasks[?@.state=="queued"]"#;
    let claims = race(&server, |c, worker| {
        let batch = 1 + worker % 7;
        drain(
            c,
            &format!(
                r#"FOR FIRST {batch} {queued} PUT @.state "running" PUT @.by {worker} PICK @.id"#
            ),
        )
    });
    assert_each_once(claims.concat(), 1000);
    let tasks = &payload(&server)["tasks"];
    for (worker, ids) in claims.iter().enumerate() {
        assert!(ids.is_sorted());
        for &id in ids {
            assert_eq!(tasks[id], json!({"id": id, "state": "running", "by": worker}));
        }
    }
}

#[test]
fn a_cart_gets_one_line_for_each_item_and_each_line_moves_once() {
    let server = with_entry(json!({}));
    race(&server, |c, _| {
        for sku in 0..20 {
            must!(
                c,
                "VSTATE.EDIT k PRESENT",
                format!(r#"FOR $.lines[?@.sku=={sku}] OR {{"sku":{sku},"n":0}} INCR @.n 2"#)
            );
        }
    });
    let lines: Value = (0..20).map(|sku| json!({"sku": sku, "n": 2 * WORKERS})).collect();
    assert_eq!(payload(&server), json!({ "lines": lines }));
    let moved =
        race(&server, |c, _| drain(c, "FOR FIRST $.lines[*] APPEND /paid @ REMOVE @ WAS @.sku"));
    assert_each_once(moved.concat(), 20);
    assert_eq!(payload(&server), json!({"lines": [], "paid": lines}));
}

#[test]
fn the_job_finishes_only_when_all_its_tasks_have() {
    let count = scale(160, 1600);
    let server = with_tasks(count, "running");
    let finish = r#"IF $.tasks[?@.state!="done"] ABSENT PUT /status "done""#;
    let versions = race(&server, |c, worker| {
        let end_task = |id| {
            let ended = attempt(c, &format!(r#"PUT $.tasks[?@.id=={id}].state "done""#));
            (ended.unwrap().ok_version(), attempt(c, finish).map(|reply| reply.ok_version()))
        };
        (worker..count).step_by(WORKERS).map(end_task).collect::<Vec<_>>()
    });
    let (ended, finished): (Vec<_>, Vec<_>) = versions.concat().into_iter().unzip();
    assert!(finished.into_iter().flatten().min() > ended.into_iter().max());
    assert_eq!(payload(&server)["status"], "done");
}

#[test]
fn each_tag_is_added_once_and_taken_away_once() {
    let server = with_entry(json!({"tags": ["stays"]}));
    let added = race(&server, |c, _| {
        let add = |tag: &usize| {
            attempt(c, &format!(r#"IF NOT $.tags[*] EQ "t{tag}" APPEND /tags "t{tag}""#)).is_some()
        };
        (0..31).filter(add).collect::<Vec<_>>()
    });
    assert_each_once(added.concat(), 31);
    assert_eq!(payload(&server)["tags"].as_array().unwrap().len(), 32);
    let taken = race(&server, |c, _| {
        let take = |tag: &usize| {
            let path = format!(r#"$.tags[?@=="t{tag}"]"#);
            attempt(c, &format!("REMOVE {path} WAS COUNT {path}")).unwrap()[2][0] == "1"
        };
        (0..31).filter(take).collect::<Vec<_>>()
    });
    assert_each_once(taken.concat(), 31);
    assert_eq!(payload(&server), json!({"tags": ["stays"]}));
}

#[test]
fn the_log_keeps_its_last_100_lines() {
    let server = with_entry(json!({}));
    let written = race(&server, |c, worker| {
        let write = |index| {
            let line = format!("{worker}:{index}");
            let options = format!(r#"APPEND /log "{line}" REMOVE $.log[:-99] PICK COUNT $.log[*]"#);
            let reply = attempt(c, &options).unwrap();
            (reply.ok_version(), reply[2][0].number(), line)
        };
        (0..scale(20, 500)).map(write).collect::<Vec<_>>()
    });
    let mut written = written.concat();
    written.sort();
    assert!(written.iter().zip(1..).all(|((_, length, _), number)| *length == number.min(100)));
    let last: Value = written[written.len() - 100..].iter().map(|(.., line)| &**line).collect();
    assert_eq!(payload(&server)["log"], last);
}

#[test]
fn each_element_is_popped_once() {
    let count = scale(500, 5000);
    let server = with_entry(json!({"queue": Vec::from_iter(0..count)}));
    let pop = "FOR $.queue[-1] REMOVE @ WAS @";
    let popped = race(&server, |c, _| drain(c, pop));
    assert!(popped.iter().all(|numbers| numbers.iter().rev().is_sorted()));
    assert_each_once(popped.concat(), count);
    assert_eq!(payload(&server), json!({"queue": []}));
}

#[test]
fn the_semaphore_never_has_11_holders() {
    // Every worker's own place has expired, so its `REMOVE` must give way to its `PUT`.
    let expired: Value = (0..WORKERS).map(|worker| (format!("w{worker}"), 1)).collect();
    let server = with_entry(json!({ "holders": expired }));
    let acquire = |c: &mut Client, worker| {
        let free = "IF COUNT $.holders[?@>NOW] LT 10 REMOVE $.holders[?@<=NOW]";
        attempt(c, &format!("{free} PUT /holders/w{worker} NOW+300000 PICK COUNT $.holders.*"))
            .map(|reply| reply[2][0].number() as usize - 1)
    };
    let places = race(&server, acquire);
    assert_each_once(places.iter().flatten().copied().collect(), 10);

    let holders = AtomicUsize::new(10);
    let acquired = race(&server, |c, worker| {
        let (mut holds, mut acquired) = (places[worker].is_some(), 0);
        for _ in 0..scale(40, 2000) {
            if holds {
                holders.fetch_sub(1, SeqCst);
                must!(c, format!("VSTATE.EDIT k PRESENT REMOVE /holders/w{worker}"));
            }
            let place = acquire(c, worker);
            holds = place.is_some();
            if let Some(place) = place {
                assert!(place < 10 && holders.fetch_add(1, SeqCst) < 10);
                acquired += 1;
            }
        }
        acquired
    });
    assert!(acquired.iter().sum::<usize>() >= 10);
    assert_eq!(payload(&server)["holders"].as_object().unwrap().len(), holders.into_inner());
}

#[test]
fn overdue_tasks_are_requeued_by_one_write() {
    let (past, future) = (now_ms() - 1, now_ms() + 900_000);
    let tasks = |overdue: &str| -> Value {
        let pair = [
            json!({"state": overdue, "until": past}),
            json!({"state": "running", "until": future}),
        ];
        pair.into_iter().cycle().take(100).collect()
    };
    let server = with_entry(json!({"tasks": tasks("running")}));
    let requeue = r#"FOR OPTIONAL $.tasks[?@.until<NOW] PUT @.state "queued" IFCHANGED"#;
    let versions =
        race(&server, |c, _| [(); 5].map(|()| attempt(c, requeue).unwrap().ok_version()));
    assert!(versions.concat().iter().all(|version| *version == versions[0][0]));
    assert_eq!(payload(&server)["tasks"], tasks("queued"));
    assert_eq!(server.client().stat("vstate", "vstate_writes"), 2);
}

#[test]
fn the_rate_limit_never_lets_101_through() {
    let server = Server::start();
    for _window in 0..scale(2, 50) {
        let admitted = race(&server, |c, _| {
            let request = |_| {
                let reply =
                    run!(c, "VSTATE.EDIT k ANY IF NOT /n GE 100 INCR /n 1 EX 600 IFNEW PICK /n");
                let deadline = run!(c, "PEXPIRETIME k").int();
                (reply[0] == "OK").then(|| (reply[2][0].number() as usize - 1, deadline))
            };
            (0..12).filter_map(request).collect::<Vec<_>>()
        });
        let (counts, deadlines): (Vec<_>, Vec<_>) = admitted.concat().into_iter().unzip();
        assert_each_once(counts, 100);
        assert!(deadlines[0] > now_ms() && deadlines.iter().all(|at| *at == deadlines[0]));
        must!(server.client(), "PEXPIREAT k 1");
    }
}
