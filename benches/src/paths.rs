//! Finding a record by its content.

use crate::measure::{Series, flat, in_turn, repeated_cpu_us, row, table};
use testkit::{Client, Launch, Reply, Server, frame, must, run, words};

const ROUNDS: usize = 21;
pub const RECORDS: usize = 2400;

/// What the `EDIT` by id replaces. It leaves the version to count up, which flatters it.
const LUA_UPDATE: &[u8] = b"
    local document, id = cjson.decode(redis.call('GET', KEYS[1])), tonumber(ARGV[1])
    for _, task in ipairs(document.tasks) do
        if task.id == id then
            task.state = 'stopped'
            document['@v'] = document['@v'] + 1
            return redis.call('SET', KEYS[1], cjson.encode(document), 'KEEPTTL')
        end
    end";

/// A command, and what its every reply must be.
pub type Contestant = (Vec<Vec<u8>>, Box<dyn Fn(&Reply) -> bool>);

/// 2,400 of these records make 270 KB. One in ten is in group 0.
pub fn tasks(count: usize) -> String {
    let task = |id: usize| {
        format!(
            r#"{{"id":{id},"name":"align-sample-{id:05}","state":"running","group":{},"cpus":4,"load":0.75,"tags":["gpu","spot"]}}"#,
            id % 10
        )
    };
    format!(r#"{{"tasks":[{}]}}"#, (0..count).map(task).collect::<Vec<_>>().join(","))
}

fn set(text: &str) -> Contestant {
    (words!("SET plain", frame(1, text)), Box::new(|reply| *reply == "+OK"))
}

fn get(key: &str) -> Contestant {
    (words!("GET", key), Box::new(|reply| reply.bytes().len() > 260_000))
}

pub fn edit(key: &str, edit: &str) -> Contestant {
    (words!("VSTATE.EDIT", key, "PRESENT", edit), Box::new(|reply| reply[0] == "OK"))
}

/// The picked text must end with `end`.
pub fn pick(key: &str, source: &str, end: String) -> Contestant {
    let check = move |reply: &Reply| reply[1][0].bytes().ends_with(end.as_bytes());
    (words!("VSTATE.GET", key, "PICK", source), Box::new(check))
}

pub fn race<const N: usize>(c: &mut Client, contestants: [Contestant; N]) -> [Series; N] {
    let series = in_turn(N, ROUNDS, |index| {
        let (command, check) = &contestants[index];
        repeated_cpu_us(c, std::slice::from_ref(command), 1, check)
    });
    std::array::from_fn(|index| series[index].clone())
}

pub fn ratio(label: &str, over: &Series, under: &Series, target: &str) {
    row(label, [over.to_string(), under.to_string(), over.over(under).to_string(), target.into()]);
}

pub fn report() {
    let server = Server::start();
    let mut c = server.client();
    let text = tasks(RECORDS);
    let title = format!("Server CPU with {RECORDS} records in {} KB", text.len() / 1000);
    table(&title, &["", "this, µs", "over that, µs", "ratio", "target"]);
    must!(c, "MSET doc", frame(1, &text), "lua", frame(1, &text));
    must!(c, "VSTATE.SET tenfold", tasks(10 * RECORDS));
    one_record(&mut c, &text);
    growth(&mut c);
    flat_members(&mut c);
    against_baseline(&mut c);
}

fn update_last(key: &str, count: usize) -> Contestant {
    edit(key, &format!(r#"PUT $.tasks[?@.id=={}].state "stopped""#, count - 1))
}

fn pick_record(key: &str, keyword: &str, id: usize) -> Contestant {
    let start = format!(r#"[{{"id":{id},"#);
    let check = move |reply: &Reply| reply[1][0].bytes().starts_with(start.as_bytes());
    (words!("VSTATE.GET", key, "PICK", keyword, format!("$.tasks[?@.id=={id}]")), Box::new(check))
}

fn one_record(c: &mut Client, text: &str) {
    let script = words!("EVALSHA", run!(c, "SCRIPT LOAD", LUA_UPDATE), "1 lua", RECORDS - 1);
    let [set, edit, lua, get, last, first, pointer] = race(
        c,
        [
            set(text),
            update_last("doc", RECORDS),
            (script, Box::new(|reply| *reply == "+OK")),
            get("doc"),
            pick_record("doc", "", RECORDS - 1),
            pick_record("doc", "FIRST", 17),
            pick("doc", "/tasks/17", "]}".into()),
        ],
    );
    ratio("EDIT of the last record by id, over a plain SET", &edit, &set, "at most 3");
    ratio("Lua with cjson, over that EDIT", &lua, &edit, "at least 20");
    ratio("PICK of the last record by id, over a plain GET", &last, &get, "at most 2.5");
    ratio("PICK FIRST of the 18th by id, over a PICK by pointer", &first, &pointer, "at most 1.3");
}

fn growth(c: &mut Client) {
    let update = |filter: &str| edit("doc", &format!(r#"PUT $.tasks[?{filter}].state "stopped""#));
    let ids = |filter: &str, last: usize| {
        pick("doc", &format!("$.tasks[?{filter}].id"), format!(",{last}]"))
    };
    let update_all = |key| edit(key, r#"PUT $.tasks[*].state "stopped""#);
    let pairs = [
        (
            "records, EDIT by id",
            [update_last("tenfold", 10 * RECORDS), update_last("doc", RECORDS)],
        ),
        (
            "records, PICK by id",
            [pick_record("tenfold", "", 10 * RECORDS - 1), pick_record("doc", "", RECORDS - 1)],
        ),
        ("matches, EDIT", [update("@.group>=0"), update("@.group<=0")]),
        ("matches, PICK", [ids("@.group>=0", RECORDS - 1), ids("@.group<=0", RECORDS - 10)]),
        ("records and matches, EDIT", [update_all("tenfold"), update_all("doc")]),
    ];
    for (label, pair) in pairs {
        let [more, fewer] = race(c, pair);
        ratio(&format!("ten times the {label}"), &more, &fewer, "at most 12");
    }
}

fn flat_members(c: &mut Client) {
    let text = flat(9600);
    must!(c, "VSTATE.SET flat", text);
    let picked = pick("flat", "/member009599", "9599".into());
    let [set, edit, get, pick] =
        race(c, [set(&text), edit("flat", "INCR /n 1"), get("flat"), picked]);
    ratio("9,600 flat members: EDIT by pointer, over a plain SET", &edit, &set, "at most 1.6");
    ratio("9,600 flat members: PICK by pointer, over a plain GET", &pick, &get, "at most 1.2");
}

/// Against the build whose path is in `BASELINE`.
fn against_baseline(c: &mut Client) {
    let Some(path) = std::env::var_os("BASELINE") else { return };
    let baseline = Launch { module: Some(path.into()), ..Launch::new("") }.start();
    let mut clients = [c, &mut baseline.client()];
    for (count, depth) in [(1, 64), (RECORDS, 1)] {
        clients.iter_mut().for_each(|c| must!(c, "VSTATE.SET k", tasks(count)));
        let cpus = format!("/tasks/{}/cpus", count - 1);
        for (name, (command, check)) in [
            ("PICK by pointer", pick("k", &cpus, "4".into())),
            ("EDIT with IF by pointer", edit("k", &format!("IF {cpus} EQ 4 PUT {cpus} 4"))),
            ("EDIT by id", update_last("k", count)),
            ("EDIT of every record", edit("k", "PUT $.tasks[?@.id>=0].cpus 4")),
        ] {
            let series = in_turn(2, ROUNDS, |index| {
                repeated_cpu_us(clients[index], std::slice::from_ref(&command), depth, &check)
            });
            let label = format!("{name} in {count} records, over the baseline");
            ratio(&label, &series[0], &series[1], "at most 1");
        }
    }
}
