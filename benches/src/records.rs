//! Many clauses, and many waiters, on the records of one array.

use crate::measure::{in_turn, repeated_cpu_us, table};
use crate::paths::{Contestant, RECORDS, edit, pick, race, ratio, tasks};
use crate::waiting::block;
use testkit::{Client, Launch, must, words};

const IN_PLACE: &str = "vstate.write in-place";

pub fn report() {
    let server = Launch::new(IN_PLACE).start();
    let mut c = server.client();
    let title = format!("Server CPU with {RECORDS} records, under in-place");
    table(&title, &["", "this, µs", "over that, µs", "ratio", "target"]);
    must!(c, "VSTATE.SET doc", tasks(RECORDS));
    must!(c, "VSTATE.SET tenfold", tasks(10 * RECORDS));
    clauses(&mut c);
    operators(&mut c);
    waiters();
}

fn by_id(id: usize) -> String {
    format!("$.tasks[?@.id=={id}]")
}

/// An edit of so many records, spread over an array of this length.
fn by_ids(key: &str, count: usize, len: usize) -> Contestant {
    let one = |index| format!("PUT {}.cpus 4 ", by_id(len / count * index + 17));
    edit(key, &(0..count).map(one).collect::<String>())
}

fn clauses(c: &mut Client) {
    let five = |record: &str| {
        format!(
            r#"PUT {record}.state "stopped" PUT {record}.until NOW PUT {record}.by "w1" INCR {record}.tries 1 PICK {record}.name"#
        )
    };
    let chosen = |key, id| edit(key, &format!("FOR {} {}", by_id(id), five("@")));
    let [one, with_for, repeated, many, tenfold, many_tenfold] = race(
        c,
        [
            by_ids("doc", 1, RECORDS),
            chosen("doc", 1200),
            edit("doc", &five(&by_id(1200))),
            by_ids("doc", 64, RECORDS),
            chosen("tenfold", 12_000),
            by_ids("tenfold", 64, 10 * RECORDS),
        ],
    );
    ratio("five clauses with FOR, over one", &with_for, &one, "at most 1.3");
    ratio("five clauses that repeat the filter, over one", &repeated, &one, "at most 1.3");
    ratio("64 records by their ids, over one", &many, &one, "at most 3");
    ratio("ten times the records, five clauses with FOR", &tenfold, &with_for, "at most 12");
    ratio("ten times the records, 64 by their ids", &many_tenfold, &many, "at most 12");
}

/// Each filter has the same one match.
fn operators(c: &mut Client) {
    must!(c, "VSTATE.SET states", tasks(RECORDS).replacen("running", "stopped", 1));
    let first = |filter: &str| pick("states", &format!("$.tasks[?{filter}].id"), "[0]".into());
    let [equal, unequal, equal_id, less] =
        race(c, [r#"@.state=="stopped""#, r#"@.state!="running""#, "@.id==0", "@.id<1"].map(first));
    ratio("a filter with !=, over one with ==", &unequal, &equal, "at most 1.5");
    ratio("a filter with <, over one with ==", &less, &equal_id, "at most 1.5");
}

fn waiters() {
    let mut stages = [900_usize, 0].map(|count| {
        let server = Launch::new(IN_PLACE).start();
        must!(server.client(), "VSTATE.SET doc", tasks(RECORDS));
        let wait = |index: usize| {
            words!(format!(r#"VSTATE.WAIT doc ANY 0 IF {}.state EQ "running""#, by_id(2 * index)))
        };
        (server.client(), block(&server, (0..count).map(wait)), server)
    });
    let (write, check) = edit("doc", &format!("INCR {}.cpus 1", by_id(1)));
    let commands = [write];
    let series =
        in_turn(2, 21, |index| repeated_cpu_us(&mut stages[index].0, &commands, 1, &check));
    stages.iter_mut().for_each(|(c, waiters, _)| c.await_waiters(waiters.len()));
    ratio(
        "an edit by id with 900 waiters, each on its own record, over one without",
        &series[0],
        &series[1],
        "at most 20",
    );
}
