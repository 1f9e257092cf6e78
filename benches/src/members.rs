//! Reading and changing one member, which stands last in its document.

use crate::measure::{SIZES, depth_for, flat, in_turn, records, repeated_cpu_us, row, table};
use model::error::Subject;
use model::json::document::Document;
use model::json::locate::{Query, Search};
use model::json::pointer::Pointer;
use std::hint::black_box;
use std::time::Instant;
use testkit::{Client, Reply, Server, frame, must, run, words};

const ROUNDS: usize = 21;

/// What `EDIT ... INCR /n 1` replaces. It leaves the version to count up, which flatters it.
const LUA_INCREMENT: &[u8] = b"
    local document = cjson.decode(redis.call('GET', KEYS[1]))
    document.n = document.n + 1
    document['@v'] = document['@v'] + 1
    return redis.call('SET', KEYS[1], cjson.encode(document), 'KEEPTTL')";

type Check = fn(&Reply) -> bool;

pub fn report() {
    let documents = [("nested records", records(270_000)), ("9,600 flat members", flat(9600))];
    locator(&documents);
    let server = Server::start();
    let mut c = server.client();
    against_whole_values(&mut c, &documents);
    against_lua(&mut c);
    escaped_names(&mut c);
}

fn locator(documents: &[(&str, String)]) {
    table(
        "Finding a member of 270 KB, µs",
        &["", "the locator", "serde_json's IgnoredAny", "ratio"],
    );
    let pointer = Pointer::parse(b"/n").unwrap();
    for (label, text) in documents {
        let series = in_turn(2, ROUNDS, |index| {
            let start = Instant::now();
            for _ in 0..50 {
                if index == 0 {
                    let query = Query::new([&pointer], []);
                    let search = Search::new(
                        query,
                        Document::of(black_box(text.as_bytes())),
                        Subject::Stored,
                    );
                    assert_eq!(
                        search
                            .value(&pointer, &model::work::Work::default())
                            .unwrap()
                            .unwrap()
                            .text,
                        b"0"
                    );
                } else {
                    serde_json::from_str::<serde::de::IgnoredAny>(black_box(text)).unwrap();
                }
            }
            start.elapsed().as_secs_f64() * 1e6 / 50.0
        });
        row(label, [&series[0], &series[1], &series[1].over(&series[0])]);
    }
}

fn against_whole_values(c: &mut Client, documents: &[(&str, String)]) {
    let columns = [
        "",
        "plain SET, µs",
        "EDIT / SET",
        "EDIT with PICK / SET",
        "plain GET, µs",
        "GET with PICK / GET",
    ];
    table("Server CPU for one member of 270 KB", &columns);
    for (label, text) in documents {
        must!(c, "VSTATE.SET doc", text);
        let contestants: [(_, Check); 5] = [
            (words!("SET plain", frame(1, text)), |reply| *reply == "+OK"),
            (words!("VSTATE.EDIT doc PRESENT INCR /n 1"), |reply| reply[0] == "OK"),
            (words!("VSTATE.EDIT doc PRESENT INCR /n 1 PICK /n"), |reply| reply[0] == "OK"),
            (words!("GET doc"), |reply| reply.bytes().len() > 260_000),
            (words!("VSTATE.GET doc PICK /n"), |reply| reply[1][0].number() > 0),
        ];
        let s = in_turn(contestants.len(), ROUNDS, |index| {
            let (command, check) = &contestants[index];
            repeated_cpu_us(c, std::slice::from_ref(command), 1, check)
        });
        row(label, [&s[0], &s[1].over(&s[0]), &s[2].over(&s[0]), &s[3], &s[4].over(&s[3])]);
    }
}

fn against_lua(c: &mut Client) {
    table("Server CPU to add 1 to a member", &["", "EDIT, µs", "Lua with cjson, µs", "ratio"]);
    let script = run!(c, "SCRIPT LOAD", LUA_INCREMENT);
    for (label, size) in &SIZES[..3] {
        must!(c, "MSET ours", frame(1, &records(*size)), "lua", frame(1, &records(*size)));
        let commands =
            [words!("VSTATE.EDIT ours PRESENT INCR /n 1"), words!("EVALSHA", script, "1 lua")];
        let series = in_turn(2, ROUNDS, |index| {
            repeated_cpu_us(c, &commands[index..=index], depth_for(*size), |reply| {
                *reply == "+OK" || reply[0] == "OK"
            })
        });
        row(label, [&series[0], &series[1], &series[1].over(&series[0])]);
    }
}

/// Python's `json.dumps` escapes all text outside ASCII. Both documents have the same length.
fn escaped_names(c: &mut Client) {
    table(
        "Server CPU with escaped names, over plain ones, in 9,600 members",
        &["", "EDIT", "PICK", "PATCH"],
    );
    let plain = flat(9600);
    let ends = |end: &str| plain.replace("member", "").replace(r#"":1"#, &format!(r#"{end}":1"#));
    let cyrillic = |index: usize| {
        let letters = [index / 1024, index / 32 % 32, index % 32].map(|letter| 0x430 + letter);
        format!(r#""{}":1000000,"#, letters.map(|code| format!(r"\u{code:04x}")).concat())
    };
    let documents = [
        ("an escape at the start of each name", plain.replace("member", r"\u00e9")),
        ("an escape at its end", ends(r"\u00e9")),
        (
            "nothing but escapes",
            format!(r#"{{{}"n":0}}"#, (0..9600).map(cyrillic).collect::<String>()),
        ),
    ];
    for (label, escaped) in documents {
        must!(c, "VSTATE.SET plain", escaped.replace('\\', "_"));
        must!(c, "VSTATE.SET escaped", escaped);
        let commands = [("EDIT", "ANY INCR /n 1"), ("GET", "PICK /n"), ("PATCH", r#"ANY {"n":1}"#)];
        let ratios = commands.map(|(name, rest)| {
            let series = in_turn(2, ROUNDS, |index| {
                let command = words!(format!("VSTATE.{name}"), ["escaped", "plain"][index], rest);
                repeated_cpu_us(c, &[command], 1, |reply| !reply.is_failure())
            });
            series[0].over(&series[1])
        });
        row(label, ratios);
    }
}
