//! The longest stalls and the most memory that one command can cause at the default limits.

use crate::measure::{command_stat, figure, in_turn, repeated_cpu_us, row, table};
use crate::paths::{RECORDS, tasks};
use testkit::{Client, Server, must, words};

const MAX_PAYLOAD: usize = 64 << 20;

/// An object of at most `size` bytes, with as many members as fit.
fn tiny_members(size: usize, reversed: bool) -> String {
    let (mut members, mut len) = (Vec::new(), 1);
    for member in (0..).map(|index: u32| format!(r#""{index:x}":0"#)) {
        len += member.len() + 1;
        if len > size {
            break;
        }
        members.push(member);
    }
    if reversed {
        members.reverse();
    }
    format!("{{{}}}", members.join(","))
}

/// On a new server: seconds in the command, and by how many bytes it raises the peak of memory beyond
/// the size of the request. The command may end in the error of a limit.
pub fn measure(prepare: impl FnOnce(&mut Client), command: &[Vec<u8>]) -> (f64, f64) {
    let server = Server::start();
    let mut c = server.client();
    prepare(&mut c);
    let (name, before) =
        (String::from_utf8_lossy(&command[0]).to_lowercase(), server.peak_memory());
    must!(c, "CONFIG RESETSTAT");
    let reply = c.call(command);
    assert!(!reply.is_error("ERR syntax") && !reply.is_error("ERR invalid"), "{reply}");
    let added = (server.peak_memory() - before).saturating_sub(command.iter().map(Vec::len).sum());
    (command_stat(&mut c, &name, "usec=") / 1e6, added as f64)
}

/// The server CPU of a `PICK` of the last record of 270 KB by its id, which stalls are measured by.
pub fn pick_by_id_us() -> f64 {
    let server = Server::start();
    let mut c = server.client();
    must!(c, "VSTATE.SET doc", tasks(RECORDS));
    let pick = [words!("VSTATE.GET doc PICK", format!("$.tasks[?@.id=={}]", RECORDS - 1))];
    let us = in_turn(1, 21, |_| repeated_cpu_us(&mut c, &pick, 1, |reply| reply[1][0] != "[]"))[0]
        .median();
    println!("\nA PICK by id on 270 KB takes {} µs.", figure(us));
    us
}

pub fn report() {
    let pick_us = pick_by_id_us();
    table(
        "One command at the default limits",
        &["", "stall, s", "over a PICK by id", "memory added, MB", "per byte of JSON"],
    );
    let show = |label: &str, size: usize, (seconds, bytes): (f64, f64)| {
        row(
            label,
            [seconds, seconds * 1e6 / pick_us, bytes / 1e6, bytes / size as f64].map(figure),
        );
    };
    let small_numbers = format!(r#"{{"a":[{}0]}}"#, "0,".repeat(134_999));
    let nested_tests = vec![format!("{}@==1{}", "!(".repeat(62), ")".repeat(62)); 64].join("||");
    for (label, keys, edit) in [
        ("PUT of 480 bytes in each", 16, format!(r#"PUT $.a[*] "{}""#, "x".repeat(478))),
        ("INCR of each by 1e399", 16, "INCR $.a.* 1e399".into()),
        ("64 tests of each, inside 62 negations", 16, format!("REMOVE $.a[?{nested_tests}]")),
    ] {
        let names: String = (0..keys).map(|key| format!("{key} ")).collect();
        let txn = words!("VSTATE.TXN", keys, names, format!("EDIT ANY {edit} ").repeat(keys));
        let store = |c: &mut Client| (0..keys).for_each(|key| must!(c, "SET", key, small_numbers));
        show(
            &format!("{keys} entries of 135,000 small numbers: {label}"),
            keys * small_numbers.len(),
            measure(store, &txn),
        );
    }
    let long_paths = format!(
        "CHECK ANY {}",
        format!("PICK $.a[?{}] ", format_args!("@{}", ".a".repeat(63))).repeat(64)
    );
    let names: String = (0..1024).map(|key| format!("{key} ")).collect();
    let clauses = words!("VSTATE.TXN 1024", names, long_paths.repeat(1024));
    show("65,536 paths of 64 names", clauses.concat().len(), measure(|_| (), &clauses));
    for (label, size) in [("6 MB", MAX_PAYLOAD / 11), ("64 MB", MAX_PAYLOAD)] {
        let patch = words!("VSTATE.PATCH k ANY", tiny_members(size, false));
        show(
            &format!("PATCH of {label} of tiny members, on no key"),
            size,
            measure(|_| (), &patch),
        );
        let store = |c: &mut Client| must!(c, "SET k", tiny_members(size, true));
        show("the same, on those members in reverse order", size, measure(store, &patch));
    }
    let stored = tiny_members(MAX_PAYLOAD - 20, false);
    let store = |count: usize| {
        let stored = &stored;
        move |c: &mut Client| (0..count).for_each(|key| must!(c, "SET", key, stored))
    };
    let edit = words!("VSTATE.EDIT 0 ANY INCR /n 1");
    show("EDIT of 64 MB of tiny members", MAX_PAYLOAD, measure(store(1), &edit));
    let broken = format!(
        r#"{}[{}x]{}"#,
        r#"{"a":"#.repeat(63),
        "0,".repeat(MAX_PAYLOAD / 2 - 500),
        "}".repeat(63)
    );
    let nested: String =
        (1..64).rev().map(|depth| format!("IF {} PRESENT ", "/a".repeat(depth))).collect();
    let refused = words!("VSTATE.TXN 2 k none CHECK ANY", nested, "CHECK PRESENT");
    let unjudged = measure(|c| must!(c, "SET k", broken), &refused);
    show("63 nested conditions on 64 MB of broken JSON", MAX_PAYLOAD, unjudged);
    let long = format!("1{0}.{0}1", "0".repeat(399));
    let keys: String = (0..128).map(|key| format!("{key} ")).collect();
    let tests = format!("IF /a IN [{}{long}] ", "1e399,".repeat(63)).repeat(63);
    let mwait = words!("VSTATE.MWAIT 128", keys, "ANY ".repeat(128), 0, tests, "IF /a ABSENT");
    let numbers = |c: &mut Client| {
        (0..128).for_each(|key| must!(c, "SET", key, format!(r#"{{"a":{long}}}"#)))
    };
    show(
        "500,000 comparisons of numbers with 800 digits",
        mwait.concat().len(),
        measure(numbers, &mwait),
    );
    let edits: String = (0..64).map(|name| format!("INCR /{name} 1 ")).collect();
    let escaped = format!(r#"{{{}"n":0}}"#, r#""\n":0,"#.repeat(MAX_PAYLOAD / 7 - 200));
    let txn = words!("VSTATE.TXN 8 0 1 2 3 4 5 6 7", format!("EDIT ANY {edits}").repeat(8));
    let store_escaped = |c: &mut Client| (0..8).for_each(|key| must!(c, "SET", key, escaped));
    show(
        "TXN of 8 EDITs of 64 members, among tiny escaped names",
        8 * MAX_PAYLOAD,
        measure(store_escaped, &txn),
    );
    let zeros = format!(r#"{{"a":[{}0]}}"#, "0,".repeat(5_500_000));
    let each = words!("VSTATE.EDIT k ANY INCR $.a[*] 1");
    show(
        "INCR of each of 5.5 million elements",
        zeros.len(),
        measure(|c| must!(c, "SET k", zeros), &each),
    );
    for (verb, operands) in [("EDIT", "INCR /n 1"), ("PATCH", r#"{"n":1}"#)] {
        let txn =
            words!("VSTATE.TXN 8 0 1 2 3 4 5 6 7", format!("{verb} ANY {operands} ").repeat(8));
        show(
            &format!("TXN of 8 {verb} steps on 64 MB of tiny members each"),
            8 * MAX_PAYLOAD,
            measure(store(8), &txn),
        );
    }
}
