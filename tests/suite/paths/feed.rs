//! Paths in the records of `LOG`.

use crate::ways::store;
use testkit::{Client, Server, must, run, words};

/// The fields after `more` in the feed's last record.
fn picked(c: &mut Client) -> Vec<String> {
    let record = run!(c, "XREVRANGE feed + - COUNT 1");
    let fields = record[0][1].items().iter().map(|field| field.text().to_owned());
    fields.skip_while(|name| name != "more").skip(2).collect()
}

#[test]
fn a_field_is_named_as_its_path_after_first_or_count() {
    let server = Server::start();
    let mut c = server.client();
    c.must(&store(r#"{"a":[1,2]}"#));
    let spaced = "$['a'][? @ > 1]";
    let log = words!(
        "LOG PICK $.a[*] PICK first $.a[*] PICK Count $.a[*] PICK $.b PICK /b PICK",
        spaced.as_bytes(),
        "FIELD by me"
    );
    let expected = [
        ["$.a[*]", "[1,2,3]"],
        ["FIRST $.a[*]", "[1]"],
        ["COUNT $.a[*]", "3"],
        ["$.b", "[]"],
        [spaced, "[2,3]"],
        ["by", "me"],
    ];
    // A record has the members after a write, and before a delete.
    for step in ["EDIT 5 APPEND $.a 3", "DEL PRESENT"] {
        must!(c, "VSTATE.TXN 2 k feed", step, log);
        assert_eq!(picked(&mut c), expected.concat(), "{step}");
    }
    assert_eq!(run!(c, "XLEN feed"), ":2");
}

#[test]
fn a_repeated_name_or_a_payload_that_cannot_be_searched_leaves_no_write_and_no_record() {
    let server = Server::start();
    let mut c = server.client();
    let twice = "ERR a name would occur twice in a record";
    for (log, error) in [
        (words!("PICK $.b[*] PICK $.b[*]"), twice),
        (words!("PICK COUNT $.b[*] PICK count $.b[*]"), twice),
        (words!("PICK FIRST $.b[*] FIELD", b"FIRST $.b[*]", "x"), twice),
        (words!("PICK COUNT $.a[?@.id==1]"), "BADJSON the result is not valid JSON"),
    ] {
        let reply = run!(c, r#"VSTATE.TXN 2 k feed CAS ANY {"a":[{"id":tru}]} LOG"#, log);
        reply.assert_error(error);
    }
    assert_eq!(run!(c, "DBSIZE"), ":0");
}

#[test]
fn was_gives_a_member_from_before_the_write_under_a_name_of_its_own() {
    let server = Server::start();
    let mut c = server.client();
    let log = "LOG WAS /n PICK /n was count $.a[*]";
    for (step, expected) in [
        (r#"CAS ABSENT {"n":1,"a":[0]}"#, &["/n", "1"][..]),
        (
            "EDIT PRESENT FOR $.a[*] REMOVE @ INCR /n 1",
            &["WAS /n", "1", "/n", "2", "WAS COUNT $.a[*]", "1"],
        ),
        ("DEL PRESENT", &["WAS /n", "2", "/n", "2", "WAS COUNT $.a[*]", "0"]),
    ] {
        must!(c, "VSTATE.TXN 2 k feed", step, log);
        assert_eq!(picked(&mut c), expected, "{step}");
    }
    run!(c, "VSTATE.TXN 1 feed LOG WAS /n WAS /n").assert_error("ERR a name would occur twice");
}
