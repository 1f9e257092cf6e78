//! `INDEX`.

use testkit::{Server, must, run};

#[test]
fn an_index_gets_the_very_deadline_of_its_entry() {
    let server = Server::start();
    let mut c = server.client();
    for setup in ["DEL k", "SET k {}", "SET k {} PX 777777"] {
        for verb in ["CAS", "PATCH"] {
            for expiry in [
                "",
                "KEEPTTL",
                "EX 900",
                "PX 900001",
                "EXAT 4000000000",
                "PXAT 4000000000001",
                "PXAT 1",
            ] {
                must!(c, setup);
                must!(c, "SET i old EX 5000");
                assert_eq!(
                    run!(c, "VSTATE.TXN 2 k i", verb, "ANY {}", expiry, "INDEX k")[2],
                    "[OK nil]"
                );
                assert_eq!(
                    run!(c, "PEXPIRETIME i"),
                    run!(c, "PEXPIRETIME k"),
                    "{verb} {expiry} after {setup}"
                );
                assert_eq!(run!(c, "GET i"), if expiry == "PXAT 1" { "nil" } else { "k" });
            }
        }
    }
}

#[test]
fn an_index_stores_any_other_bytes_as_they_are() {
    let server = Server::start();
    let mut c = server.client();
    for value in [&b""[..], b"\0\xff", b"CAS", b"17", br#"{"@v":"x"}"#] {
        assert_eq!(run!(c, "VSTATE.TXN 2 k i CAS ANY {} INDEX", value)[0], "OK");
        assert_eq!(run!(c, "GET i").bytes(), value);
    }
}
