//! An entry that a database browser or `json.dumps` has saved, frame and all.

use testkit::{Server, must, run};

const SAVED: [&str; 3] = [
    r#"{"@v": 5, "x": 1}"#,
    "{\r\n  \"@v\": 924350378432764246,\r\n  \"x\": 1\r\n}\r\n",
    "\u{feff}{\"@v\":5,\"x\":1}",
];

#[test]
fn it_reads_as_stored_and_every_write_adopts_it_without_the_leftover_frame() {
    let server = Server::start();
    let mut c = server.client();
    for (saved, mode) in SAVED.iter().flat_map(|saved| [(saved, "zero"), (saved, "digest")]) {
        must!(c, "CONFIG SET vstate.legacy", mode);
        let changed = saved.replace("1\r", "2\r").replace("1}", "2}").into_bytes();
        for (verb, operands) in [
            ("CAS", vec![changed]),
            ("PATCH", testkit::words!(r#"{"x":2}"#)),
            ("EDIT", testkit::words!("INCR /x 1")),
        ] {
            must!(c, "SET k", saved.as_bytes());
            let read = run!(c, "VSTATE.GET k");
            assert!(read[0].number() < 0 && read[1] == *saved);
            let reply = run!(c, format!("VSTATE.{verb} k"), read[0], operands, "IF /@v ABSENT GET");
            let payload: serde_json::Value = serde_json::from_slice(reply[2].bytes()).unwrap();
            assert_eq!(payload, serde_json::json!({"x": 2}), "{verb}");
            assert_eq!(run!(c, "VSTATE.GET k PICK /@v"), format!("[{} [nil]]", reply.ok_version()));
        }
    }
    assert_eq!(c.stat("vstate", "vstate_legacy_adoptions"), 18);
}

#[test]
fn a_frame_in_any_other_payload_is_still_refused() {
    let server = Server::start();
    let mut c = server.client();
    for command in ["SET k", "CAS k ANY", "CAS k PRESENT", "CAS k 5", "PATCH k 0"] {
        let subject = if command.starts_with("PATCH") { "patch" } else { "payload" };
        run!(c, format!("VSTATE.{command}"), SAVED[0].as_bytes())
            .assert_error(&format!(r#"BADJSON the {subject} has the member "@v""#));
    }
}

#[test]
fn a_later_member_of_that_name_is_ordinary_data() {
    let server = Server::start();
    let mut c = server.client();
    let version = run!(c, r#"VSTATE.SET k {"a":1,"@v":7}"#);
    assert_eq!(run!(c, "GET k"), format!(r#"{{"@v":{version},"a":1,"@v":7}}"#));
    assert_eq!(run!(c, "VSTATE.GET k PICK /@v"), format!("[{version} [7]]"));
}
