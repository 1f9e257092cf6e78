//! A write with its record, against the two native commands.

use crate::measure::{SIZES, depth_for, document, in_turn, repeated_cpu_us, row, table};
use testkit::{Reply, Server, frame, run, words};

pub fn report() {
    let server = Server::start();
    let mut c = server.client();
    let columns = [
        "",
        "SET and XADD in MULTI, µs",
        "CAS with LOG / that",
        "the same with the payload in both",
    ];
    table("Server CPU of a logged write", &columns);
    let version = run!(c, "VSTATE.SET state {}").number();
    for (label, size) in &SIZES[..3] {
        let payload = document(*size);
        let native = |new: Vec<Vec<u8>>| {
            let fields = format!("key plain op update version {version} previous {version} more 0");
            let set = words!("SET plain", frame(version, &payload), "PX 3600000");
            vec![
                words!("MULTI"),
                set,
                words!("XADD theirs MAXLEN ~ 100 *", fields, new),
                words!("EXEC"),
            ]
        };
        let ours = |new| {
            vec![words!(
                "VSTATE.TXN 2 state ours CAS PRESENT",
                payload,
                "PX 3600000 LOG MAXLEN ~ 100",
                new
            )]
        };
        let contestants = [native(vec![]), ours(""), native(words!("new", payload)), ours("NEW")];
        let s = in_turn(contestants.len(), 21, |index| {
            repeated_cpu_us(&mut c, &contestants[index], depth_for(*size), |reply| match reply {
                Reply::Array(items) => items[0].text() == "OK" && !items[1].is_error(""),
                queued => !queued.is_error(""),
            })
        });
        row(label, [&s[0], &s[1].over(&s[0]), &s[3].over(&s[2])]);
    }
}
