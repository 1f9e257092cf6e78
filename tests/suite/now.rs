//! `NOW`: the server's clock as a value.

use crate::ways::{Ways, store};
use testkit::{Client, Launch, Server, must, now_ms, run, words};

fn server_ms(c: &mut Client) -> i64 {
    let time = run!(c, "TIME");
    time[0].number() * 1000 + time[1].number() / 1000
}

#[test]
fn now_is_the_servers_time_in_milliseconds_with_its_offset() {
    let server = Launch { clock_shift_s: -86_400, ..Launch::new("") }.start();
    let mut c = server.client();
    let edit = words!(
        "VSTATE.EDIT k ANY PUT /a NOW PUT /b NOW+30000 DEFAULT /c NOW-5 MIN /d now+0 MAX /e Now-9000000000000",
        r#"APPEND /f NOW PUT /g "NOW" GET"#
    );
    let sends: [&dyn Fn(&mut Client) -> _; 3] =
        [&|c| c.call(&edit), &|c| c.multi(std::slice::from_ref(&edit))[0].clone(), &|c| {
            run!(c, "EVAL", b"return redis.call(unpack(ARGV))", 0, edit)
        }];
    for send in sends {
        must!(c, "DEL k");
        let (start, reply, end) = (server_ms(&mut c), send(&mut c), server_ms(&mut c));
        let now = run!(c, "VSTATE.GET k PICK /a")[1][0].number();
        assert!((start..=end).contains(&now) && now < now_ms() - 86_000_000, "{reply}");
        let (b, c, e) = (now + 30_000, now - 5, now - 9_000_000_000_000);
        let expected =
            format!(r#"{{"a":{now},"b":{b},"c":{c},"d":{now},"e":{e},"f":[{now}],"g":"NOW"}}"#);
        assert_eq!(reply[2], expected);
    }
}

#[test]
fn now_is_an_operand_of_conditions_and_a_literal_in_filters() {
    let (past, future) = (now_ms() - 1, now_ms() + 900_000);
    let stored = format!(r#"{{"past":{past},"future":{future},"text":"NOW"}}"#);
    let mut ways = Ways::start();
    for (condition, expected) in [
        ("/past LT NOW", true),
        ("/past LE NOW-900000", false),
        ("/future GT NOW", true),
        ("/future GE NOW+1000000", false),
        ("/past EQ NOW", false),
        ("/text NE NOW", true),
        ("$.* GT NOW", true),
        ("COUNT $[?@<NOW] EQ 1", true),
        ("COUNT $[?NOW+1000000>@] EQ 2", true),
        ("$[?@<=NOW-900000] PRESENT", false),
        ("$[?@=='NOW'] PRESENT", true),
    ] {
        assert_eq!(ways.holds(&stored, condition), expected, "{condition}");
    }
}

#[test]
fn a_command_reads_the_clock_once_however_long_it_takes() {
    let server = Server::start();
    let mut c = server.client();
    // Each step has a few milliseconds of work.
    let slow = format!(r#"{{"pad":[{}0]}}"#, "0,".repeat(100_000));
    must!(c, "MSET a", slow, "b", slow, "c", slow);
    let step = "EDIT ANY IF $.pad[?@>NOW] ABSENT PUT /at NOW+7 PICK $[?@==NOW+7] ";
    let txn = words!(
        "VSTATE.TXN 5 a b c feed receipt",
        step.repeat(3),
        "LOG PICK $[?@==NOW+7] ONCE 900000"
    );
    let reply = c.call(&txn);
    let at = format!("[{}]", run!(c, "VSTATE.GET a PICK /at")[1][0]);
    let records = run!(c, "XRANGE feed - +");
    for index in 0..3 {
        assert_eq!(reply[index + 1][2][0], at);
        assert_eq!(*records[index][1].field("$[?@==NOW+7]").unwrap(), at);
    }
    assert_eq!(c.call(&txn), reply, "a resend has the first reading");
}

#[test]
fn a_replica_holds_the_primarys_reading() {
    let primary = Server::start();
    let replica = primary.replica(Launch { clock_shift_s: 3600, ..Launch::new("") });
    must!(primary.client(), "VSTATE.EDIT k ANY PUT /at NOW");
    primary.sync(&replica);
    assert_eq!(run!(replica.client(), "GET k"), run!(primary.client(), "GET k"));
}

#[test]
fn now_is_an_error_in_a_wait() {
    let server = Server::start();
    let mut c = server.client();
    c.must(&store(r#"{"at":1,"text":"NOW"}"#));
    // With the witness 6 the wait would end at once.
    for wait in ["WAIT k 5 0", "WAIT k 6 0", "MWAIT 2 k none 5 ABSENT 0"] {
        for options in ["IF /at LT NOW", "IF NOT $[?@>NOW-5] PRESENT", "PICK COUNT $[?@<NOW]"] {
            let command = words!(format!("VSTATE.{wait}"), options);
            for reply in [c.multi(std::slice::from_ref(&command))[0].clone(), c.call(&command)] {
                assert!(reply.is_error("ERR") && reply.to_string().contains("NOW"), "{reply}");
            }
        }
    }
    assert_eq!(run!(c, r#"VSTATE.WAIT k 5 1 IF $[?@=="NOW"] EQ "NOW" IF $.NOW ABSENT"#), "nil");
}

#[test]
fn a_misspelled_or_misplaced_now_is_an_error() {
    let mut ways = Ways::start();
    for value in ["NOW+", "NOW+1.5", "NOW+1e3", "NOW+-1", "NOW+1s", "NOW+9223372036854775808"] {
        let error = ways.edit("{}", words!("PUT /a", value));
        assert!(error.starts_with("ERR") && error.contains("NOW"), "{value}: {error}");
    }
    for options in ["PUT /a [NOW]", "PUT /a NOWHERE", "INCR /a NOW", "PUT /a 1 IF /a IN [NOW]"] {
        let error = ways.edit("{}", options);
        assert!(error.starts_with("BADJSON an operand is not valid JSON"), "{options}: {error}");
    }
    // A sum past 64 bits must be refused or exact: it must never wrap round.
    let reply = run!(ways.c, "VSTATE.EDIT k ANY PUT /a NOW+9223372036854775807 PICK /a");
    assert!(
        reply.is_error("ERR") || reply[2][0].text().parse::<u64>().unwrap() > 1 << 63,
        "{reply}"
    );
}
