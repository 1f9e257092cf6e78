//! `EDIT`, `IF` and `PICK` against a live server. The model's own tests have their finer rules.

use crate::patch::random_object;
use crate::paths::tree::{self, Target, TreeEdit, normalized};
use fastrand::Rng;
use serde_json::{Value, json};
use std::thread;
use testkit::{Server, must, run, words};

/// A path into `document` that may run off it, as tokens.
fn random_path(random: &mut Rng, mut document: &Value) -> Vec<String> {
    let mut path = Vec::new();
    while path.is_empty() || random.u8(..3) > 0 && path.len() < 5 {
        let known = match document {
            Value::Object(members) => random.choice(members.keys()).cloned(),
            Value::Array(items) => random.choice(0..items.len()).map(|index| index.to_string()),
            _ => None,
        };
        let token = known
            .filter(|_| random.u8(..5) > 0)
            .unwrap_or_else(|| ["new", "0"][random.usize(..2)].into());
        document = document.pointer(&format!("/{token}")).unwrap_or(&Value::Null);
        path.push(token);
    }
    path
}

/// For the oracle, a pointer selects the last value on its way that exists.
fn target(document: &Value, path: &[String]) -> Target {
    let pointer = |len| path[..len].iter().map(|token| format!("/{token}")).collect::<String>();
    let found = (0..=path.len()).rfind(|&len| document.pointer(&pointer(len)).is_some()).unwrap();
    Target { selected: pointer(found), names: path[found..].to_vec() }
}

#[test]
fn edits_agree_with_the_same_edits_on_a_tree() {
    let server = Server::start();
    let (mut c, mut applied) = (server.client(), 0);
    for seed in 0..4000 {
        let mut random = Rng::with_seed(seed);
        let before = random_object(&mut random, 3);
        let text = if random.bool() {
            before.to_string()
        } else {
            format!("\u{feff}{before:#}\n").replace('\n', "\r\n")
        };
        let mut changes = Vec::new();
        let (mut edits, mut earlier) = (Vec::new(), Vec::<(Vec<String>, &str)>::new());
        for _ in 0..random.usize(1..5) {
            let (path, verb) = (
                random_path(&mut random, &before),
                ["PUT", "REMOVE", "REMOVE", "INCR", "APPEND"][random.usize(..5)],
            );
            let inside = |(outer, verb): (&[String], &str), inner: &[String]| {
                verb != "APPEND" && inner.starts_with(outer)
            };
            if earlier
                .iter()
                .any(|(other, its)| inside((other, its), &path) || inside((&path, verb), other))
            {
                continue;
            }
            changes.push(TreeEdit {
                verb,
                target: target(&before, &path),
                operand: json!(7),
                by_path: false,
            });
            edits.extend(words!(
                verb,
                format!("/{}", path.join("/")).as_bytes(),
                if verb == "REMOVE" { "" } else { "7" }
            ));
            earlier.push((path, verb));
        }
        must!(c, "SET k", text.as_bytes());
        let reply = run!(c, "VSTATE.EDIT k 0", edits, "GET");
        if let Some(expected) = tree::edited(&before, &changes) {
            // Picks are what a read of the result finds, whether or not they take a second pass.
            let picks = [earlier[0].0.clone(), random_path(&mut random, &expected)]
                .map(|path| words!("PICK", format!("/{}", path.join("/")).as_bytes()))
                .concat();
            must!(c, "SET again", text.as_bytes());
            assert_eq!(
                run!(c, "VSTATE.EDIT again 0", edits, picks)[2],
                run!(c, "VSTATE.GET k", picks)[1]
            );
            assert_eq!(
                normalized(&serde_json::from_slice(reply[2].bytes()).unwrap()),
                normalized(&expected),
                "seed {seed}"
            );
            applied += 1;
        } else {
            reply.assert_error("BADJSON an edit");
            assert_eq!(run!(c, "GET k"), text);
        }
    }
    assert!((1000..3500).contains(&applied), "{applied}");
}

#[test]
fn racing_edits_lose_nothing_and_a_condition_has_one_winner() {
    let server = Server::start();
    let work = |worker: usize| {
        let mut c = server.client();
        let claimed = (0..200).filter(|job| {
            run!(c, "VSTATE.EDIT total ANY INCR /cost 0.01").ok_version();
            let reply = run!(
                c,
                format!("VSTATE.EDIT jobs ANY IF /{job} ABSENT PUT /{job} {worker} PICK /{job}")
            );
            assert_eq!(reply[0] == "OK", reply[2][0] == worker.to_string(), "{reply}");
            reply[0] == "OK"
        });
        claimed.count()
    };
    let claims: usize = thread::scope(|scope| {
        let workers: Vec<_> = (0..8).map(|worker| scope.spawn(move || work(worker))).collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).sum()
    });
    let mut c = server.client();
    assert_eq!((claims, c.stat("vstate", "vstate_refused_unmet")), (200, 7 * 200));
    assert_eq!(run!(c, "VSTATE.GET total PICK /cost")[1], "[16.00]");
}

#[test]
fn every_command_takes_conditions_and_picks() {
    let server = Server::start();
    let mut c = server.client();
    let commands = [
        (r#"CAS k 5 {"a":2}"#, "[2]"),
        (r#"PATCH k 5 {"a":3}"#, "[3]"),
        ("EDIT k 5 PUT /a null", "[null]"),
        ("RENEW k 5 PXAT 1", "[1]"),
        ("CHECK k 5", "[1]"),
        ("DEL k 5", "nil"),
    ];
    for (command, picked) in commands {
        for command in [command.to_owned(), format!("TXN 1 k {}", command.replace(" k ", " "))] {
            must!(c, r#"SET k {"@v":5,"a":1}"#);
            let mut outcome = |condition| {
                let reply = run!(c, format!("VSTATE.{command} IF /a {condition} PICK /a"));
                if command.starts_with("TXN") { reply[1].clone() } else { reply }
            };
            assert_eq!(outcome("GT 1"), "[UNMET 5 [1]]", "{command}");
            let applied = outcome("GE 1");
            assert_eq!(
                (applied[0].text(), applied[2].to_string()),
                ("OK", picked.into()),
                "{command}"
            );
        }
    }
    assert_eq!(run!(c, "VSTATE.GET k PICK /a"), "nil");
    must!(c, "SET k text");
    run!(c, "VSTATE.GET k PICK /a").assert_error("BADJSON the stored payload is not valid JSON");
    assert_eq!(
        run!(c, "VSTATE.CHECK k 1 PICK /a"),
        format!("[STALE {} nil]", crate::legacy::digest("text"))
    );
}

#[test]
fn operands_work_as_people_save_them() {
    let server = Server::start();
    let mut c = server.client();
    let saved = |json: &str| format!("\u{feff}{json}\r\n").into_bytes();
    let put = words!("PUT /a", saved("{\r\n  \"b\": 1\r\n}"), "INCR /n", saved(" 2 "));
    let reply = run!(c, "VSTATE.EDIT k ANY", put, "IF /n NE", saved("\"x\""), "GET");
    assert_eq!(reply[2], "{\"a\":{\r\n  \"b\": 1\r\n},\"n\":2}");
    assert_eq!(run!(c, "VSTATE.CHECK k ANY IF /a/b IN", saved("[\r\n  0,\r\n  1\r\n]"))[0], "OK");
    run!(c, "VSTATE.EDIT k ANY PUT /a", b"\xff\xfe1\0")
        .assert_error("BADJSON an operand looks like UTF-16");
    run!(c, "VSTATE.EDIT k ANY PUT /a", b"\"\xe9\"")
        .assert_error("BADJSON an operand is not valid UTF-8");
}

#[test]
fn an_error_names_its_clause_by_its_place_among_the_steps_conditions_edits_and_picks() {
    let mut ways = crate::ways::Ways::start();
    let stored = r#"{"n":1,"s":"x","huge":1e999,"l":[1,"x"],"twice":{"a":1,"a":2}}"#;
    for (step, clause) in [
        ("EDIT 5 INCR /s 1 INCR /n 1", 1),
        ("EDIT 5 INCR /n 1 INCR /s 1", 2),
        ("EDIT 5 IF /n EQ 1 EX 9 PICK /n INCR $.l[*] 1", 3),
        ("EDIT 5 PUT /a 1 PUT /b nothing", 2),
        ("EDIT 5 PUT /a 1 PUT /b 1 REMOVE /a", 3),
        ("EDIT 5 PUT /l [] PUT /b 1 PUT $.l[0] 2", 3),
        ("EDIT 5 PUT /b 1 PICK /n PICK /twice/a", 3),
        ("CHECK 5 IF /n EQ 1 IF /huge GT 1", 2),
        ("CHECK 5 PICK /n IF /n NEAR 1", 2),
        ("DEL 5 WAS /n WAS $.twice[?@==1] WAS $.twice.a", 3),
    ] {
        let error = ways.error(stored, step);
        assert!(error.ends_with(&format!(" (clause {clause})")), "{step}: {error}");
    }
}
