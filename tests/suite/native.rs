//! Each write beside the native command that it must be indistinguishable from.

use testkit::{Client, Launch, Reply, Server, must, now_ms, run, words};

/// Everything that others can see of a command on the key `k`.
#[derive(Debug, Default, PartialEq)]
pub struct Effects {
    events: Vec<String>,
    watch_aborted: bool,
    invalidations: usize,
    lfu_steps: Option<i64>,
    pub dirty: i64,
    hits_and_misses: i64,
    replicated: bool,
}

pub struct Stage {
    pub server: Server,
    pub replica: Server,
}

impl Stage {
    pub fn new() -> Self {
        Self::writing(Launch::new("").write)
    }

    /// Under this setting of `vstate.write`.
    pub fn writing(write: &'static str) -> Self {
        // A log factor of 0 makes the LFU counter count every use.
        let config = "maxmemory-policy allkeys-lfu\nlfu-log-factor 0\nlfu-decay-time 0\nrepl-ping-replica-period 3600\nenable-debug-command yes";
        let launch = Launch { write, ..Launch::new(config) };
        let server = launch.clone().start();
        let replica = server.replica(launch);
        for mut c in [server.client(), replica.client()] {
            // Or the sweep could remove a key with a past deadline while it is observed.
            must!(c, "DEBUG SET-ACTIVE-EXPIRE 0");
            // While the child that fed the replica lives, the server counts no uses.
            testkit::eventually("the sync is over", || {
                c.stat("persistence", "rdb_bgsave_in_progress") == 0
            });
            // Redis 8 has two more classes.
            let mut accepts = |flags| run!(c, "CONFIG SET notify-keyspace-events", flags) == "+OK";
            assert!(accepts("EAmnoc") || accepts("EAmn"));
        }
        Self { server, replica }
    }

    /// Runs `setup` on an empty database, then `command` under observation.
    pub fn observe(&self, setup: &str, command: &[Vec<u8>]) -> (Reply, Effects) {
        self.observe_on(&self.server, setup, command)
    }

    /// The same, with the effects on the primary or on its replica.
    pub fn observe_on(
        &self,
        observed: &Server,
        setup: &str,
        command: &[Vec<u8>],
    ) -> (Reply, Effects) {
        let [mut c, mut listener, mut watcher, mut cache] = [(); 4].map(|()| observed.client());
        let mut writer = self.server.client();
        let catch_up = |writer: &mut Client| {
            if observed.port != self.server.port {
                assert_eq!(run!(writer, "WAIT 1 0"), ":1");
            }
        };
        must!(writer, "FLUSHALL");
        setup.split(';').filter(|line| !line.is_empty()).for_each(|line| must!(writer, line));
        catch_up(&mut writer);
        must!(watcher, "WATCH k");
        must!(cache, "HELLO 3");
        must!(cache, "CLIENT TRACKING ON");
        must!(cache, "EXISTS k");
        let frequency = |c: &mut Client| {
            if let Reply::Int(uses) = run!(c, "OBJECT FREQ k") { Some(uses) } else { None }
        };
        let counters = |c: &mut Client| {
            let lookups = c.stat("stats", "keyspace_hits") + c.stat("stats", "keyspace_misses");
            (
                c.stat("persistence", "rdb_changes_since_last_save"),
                lookups,
                c.stat("replication", "master_repl_offset"),
            )
        };
        let frequency_before = frequency(&mut c);
        must!(listener, "PSUBSCRIBE __keyevent@0__:*");
        let before = counters(&mut c);

        let reply = writer.call(command);
        catch_up(&mut writer);

        let after = counters(&mut c);
        let effects = Effects {
            events: until_pong(&mut listener)
                .iter()
                .map(|event| format!("{} {}", event[2], event[3]))
                .collect(),
            invalidations: until_pong(&mut cache).len(),
            lfu_steps: frequency(&mut c)
                .map(|uses| uses - frequency_before.unwrap_or(0))
                .filter(|&steps| steps != 0),
            watch_aborted: watcher.multi(&[words!("PING")]) == "nil",
            dirty: after.0 - before.0,
            hits_and_misses: after.1 - before.1,
            replicated: after.2 != before.2,
        };
        (reply, effects)
    }

    #[track_caller]
    pub fn assert_like(&self, setup: &str, command: &str, native: &str) {
        let (_, expected) = self.observe(setup, &words!(native));
        let (reply, effects) = self.observe(setup, &words!(command));
        assert!(!reply.is_error(""), "{command}: {reply}");
        assert_eq!(effects, expected, "{command} after {setup}");
    }
}

fn until_pong(client: &mut Client) -> Vec<Reply> {
    client.send(&words!("PING"));
    std::iter::repeat_with(|| client.receive())
        .take_while(|reply| *reply != "+PONG" && *reply != "[pong ]")
        .collect()
}

const EXISTING: &str = r#"SET k {"@v":5,"a":1} EX 1000"#;

#[test]
fn the_stage_sees_every_effect_of_a_plain_set() {
    let (_, effects) = Stage::new().observe(EXISTING, &words!("SET k x"));
    assert!(effects.events.contains(&"__keyevent@0__:set k".to_owned()));
    assert!(effects.watch_aborted && effects.replicated);
    assert_eq!((effects.invalidations, effects.lfu_steps, effects.dirty), (1, Some(1), 1));
}

#[test]
fn writes_have_the_effects_of_set_with_every_expiry() {
    let stage = Stage::new();
    for expiry in
        ["", "EX 500", "PX 500000", "EXAT 4000000000", "PXAT 4000000000000", "KEEPTTL", "PXAT 1"]
    {
        for setup in ["", EXISTING, "SET k legacy"] {
            for command in [r#"VSTATE.SET k {"a":2}"#, r#"VSTATE.CAS k ANY {"a":2}"#] {
                stage.assert_like(
                    setup,
                    &format!("{command} {expiry}"),
                    &format!("SET k x {expiry}"),
                );
            }
        }
    }
    // Large values reach `SET` another way.
    let large = format!("{{{}}}", "x".repeat(testkit::LARGE));
    let large_string = format!("{large:?}");
    for expiry in ["", "KEEPTTL", "PX 500000", "PXAT 1"] {
        stage.assert_like(
            EXISTING,
            &format!("VSTATE.CAS k 5 {large} {expiry}"),
            &format!("SET k x {expiry}"),
        );
    }
    stage.assert_like(EXISTING, "VSTATE.CAS k 5 {} GET", "SET k x");
    stage.assert_like(EXISTING, "VSTATE.PATCH k 5 {} GET", "SET k x KEEPTTL");
    stage.assert_like(EXISTING, "VSTATE.EDIT k 5 INCR /a 1 IF /a EQ 1 GET", "SET k x KEEPTTL");
    stage.assert_like(
        EXISTING,
        &format!("VSTATE.EDIT k 5 PUT /b {large_string} EX 9"),
        "SET k x EX 9",
    );
    stage.assert_like(EXISTING, "VSTATE.TXN 1 k CAS 5 {} PX 90000", "SET k x PX 90000");
}

#[test]
fn deletes_counts_and_reads_have_the_effects_of_their_native_commands() {
    let stage = Stage::new();
    for setup in ["", EXISTING] {
        stage.assert_like(setup, "VSTATE.DEL k ANY", "DEL k");
        stage.assert_like(setup, "VSTATE.TXN 1 k DEL ANY", "DEL k");
        stage.assert_like(setup, "VSTATE.GET k", "GET k");
        stage.assert_like(setup, "VSTATE.MGET k k", "MGET k k");
        stage.assert_like(setup, "VSTATE.CHECK k 6 GET", "GET k");
        stage.assert_like(setup, "VSTATE.GET k PICK /a", "GET k");
    }
    for setup in ["", "HSET k f 4"] {
        stage.assert_like(setup, "VSTATE.TXN 1 k COUNT f", "HINCRBY k f 1");
    }
}

#[test]
fn renewals_and_records_have_the_effects_of_their_native_commands() {
    let stage = Stage::new();
    for setup in [EXISTING, r#"SET k {"@v":5}"#] {
        stage.assert_like(setup, "VSTATE.RENEW k 5 EXAT 4000000000", "PEXPIREAT k 4000000000000");
        stage.assert_like(setup, "VSTATE.RENEW k ANY PXAT 1 GET", "PEXPIREAT k 1");
        stage.assert_like(setup, "VSTATE.TXN 1 k RENEW PRESENT PERSIST GET", "PERSIST k");
    }
    for setup in ["", "XADD k * f v"] {
        stage.assert_like(setup, "VSTATE.TXN 1 k EMIT FIELD f v", "XADD k * f v");
        stage.assert_like(setup, "VSTATE.TXN 1 k EMIT MAXLEN 0 FIELD f v", "XADD k MAXLEN 0 * f v");
    }
}

#[test]
fn refusals_and_errors_have_no_effect() {
    let stage = Stage::new();
    let cases = [
        (EXISTING, "VSTATE.CAS k 6 {} EX 5 GET", "[STALE"),
        (EXISTING, "VSTATE.CAS k ABSENT {}", "[EXISTS"),
        (EXISTING, "VSTATE.SET k {} NX", "nil"),
        (EXISTING, "VSTATE.DEL k 6", "[STALE"),
        (EXISTING, "VSTATE.PATCH k 6 {}", "[STALE"),
        (EXISTING, "VSTATE.TXN 2 k other CAS 5 {} CHECK PRESENT", "[REFUSED"),
        (EXISTING, "VSTATE.TXN 1 k CHECK 5", "[OK"),
        (EXISTING, "VSTATE.CAS k 5 []", "!BADJSON"),
        (EXISTING, "VSTATE.CAS k 5 {} EX 0", "!ERR invalid expire time"),
        ("", "VSTATE.CAS k 5 {}", "[MISSING"),
        ("", "VSTATE.SET k {} XX", "nil"),
        (r#"SET k {"@v":05}"#, "VSTATE.CAS k 5 {}", "[MALFORMED"),
        ("SET k text", "VSTATE.PATCH k ANY {}", "!BADJSON"),
        (EXISTING, "VSTATE.EDIT k 5 INCR /a 1 IF /a EQ 2 PICK /a", "[UNMET"),
        (EXISTING, "VSTATE.EDIT k 5 APPEND /a 1", "!BADJSON"),
        (EXISTING, "VSTATE.RENEW k 6 PERSIST", "[STALE"),
        ("", "VSTATE.RENEW k ANY EX 5", "[MISSING"),
        ("XADD k * f v", "VSTATE.TXN 2 k other EMIT FIELD f v CHECK PRESENT", "[REFUSED"),
        ("", "VSTATE.TXN 1 k LOG NEW", "[OK [OK nil]]"),
        ("LPUSH k x", "VSTATE.SET k {}", "!WRONGTYPE"),
    ];
    for (setup, command, start) in cases {
        let (reply, effects) = stage.observe(setup, &words!(command));
        assert!(reply.to_string().starts_with(start), "{command}: {reply}");
        assert_eq!(effects, Effects::default(), "{command}");
    }
}

#[test]
fn deadlines_are_those_of_set() {
    let server = Server::start();
    let mut c = server.client();
    for command in ["VSTATE.SET k {}", "VSTATE.CAS k ANY {}", "VSTATE.PATCH k ANY {}"] {
        let mut deadline = |expiry: &str| {
            must!(c, "SET k {} PXAT 5000000000000");
            must!(c, command, expiry);
            run!(c, "PEXPIRETIME k").int()
        };
        assert_eq!(deadline(""), if command.contains("PATCH") { 5_000_000_000_000 } else { -1 });
        assert_eq!(deadline("KEEPTTL"), 5_000_000_000_000);
        assert_eq!(deadline("EXAT 4000000000"), 4_000_000_000_000);
        assert_eq!(deadline("PXAT 9223372036854775807"), i64::MAX);
        for relative in ["EX 700", "PX 700000"] {
            let before = now_ms() - 1;
            let written_at = deadline(relative) - 700_000;
            assert!((before..=now_ms()).contains(&written_at));
        }
    }
}

/// Writes `size` bytes of text to the entry `a`, and the same stored bytes to `b` with `SET`.
fn write_twins(c: &mut Client, size: usize, expiry: &str) {
    run!(c, "VSTATE.CAS a ANY", format!(r#"{{"p":"{}"}}"#, "x".repeat(size)), expiry).ok_version();
    if size % 2 == 1 {
        run!(c, "VSTATE.EDIT a ANY REMOVE /none").ok_version();
    }
    must!(c, "SET b", run!(c, "GET a"), expiry);
}

#[test]
fn a_key_takes_the_memory_of_a_plain_set_after_growing_and_shrinking() {
    let server = Server::native("");
    let mut c = server.client();
    for expiry in ["", "PX 900000"] {
        must!(c, "FLUSHALL");
        for size in [
            0,
            5,
            20,
            100,
            128,
            4000,
            4000,
            8150,
            8200,
            40_000,
            270_000,
            269_001,
            testkit::LARGE,
            12_000_000,
            4000,
            128,
            3,
        ] {
            write_twins(&mut c, size, expiry);
            assert_eq!(run!(c, "MEMORY USAGE a"), run!(c, "MEMORY USAGE b"), "{size} bytes");
            assert_eq!(run!(c, "OBJECT ENCODING a"), run!(c, "OBJECT ENCODING b"));
        }
    }
}

/// The module API can't read a string that is embedded in its header without moving it out.
#[test]
fn reading_a_short_entry_or_dropping_its_ttl_costs_16_bytes_at_most() {
    let server = Server::native("");
    let mut c = server.client();
    for size in 0..140 {
        for expiry in ["PX 900000", ""] {
            write_twins(&mut c, size, expiry);
            must!(c, "VSTATE.GET a");
            let extra = run!(c, "MEMORY USAGE a").int() - run!(c, "MEMORY USAGE b").int();
            assert!(extra <= if size < 100 { 16 } else { 0 }, "{extra} more for {size} bytes");
        }
    }
}

#[test]
fn a_cached_read_is_invalidated() {
    let server = Server::start();
    for read in [
        "VSTATE.GET k",
        "VSTATE.MGET other k",
        "VSTATE.CHECK k ANY",
        "VSTATE.MWAIT 2 other k 1 1 0 GET",
    ] {
        let mut cache = server.client();
        must!(cache, "HELLO 3");
        must!(cache, "CLIENT TRACKING ON");
        must!(cache, read);
        must!(server.client(), "VSTATE.SET k {}");
        assert_eq!(cache.receive(), ">[[k]]");
    }
}
