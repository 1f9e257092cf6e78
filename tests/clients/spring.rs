//! The Spring store under each kind of factory, through a restart of the factory and failovers.

use crate::driver::{Call, Driver, Store, with};
use crate::rig::{DATABASE, Rig};
use crate::shell::{JAVA, MAVEN};
use crate::watcher::{Subject, Watcher};
use serde_json::{Value, json};
use std::sync::LazyLock;
use std::thread;
use tempfile::TempDir;
use testkit::{Cluster, Launch, Server, eventually, must, project_path, run, words};

const KEY: &str = "{a}:job";
const FEED: &str = "{a}:feed";
/// More than a factory's pool has connections.
const WAITERS: i64 = 10;

/// The rule that records the entry, or none for a server that can't record.
static RULE: LazyLock<&str> = LazyLock::new(|| {
    let records = Server::start().can_record();
    if records { r#"vstate.feeds "{a}:job {a}:changes 1mb new""# } else { "" }
});

/// A store on a factory of its own, which counts in one entry, and mirrors it.
struct Counter<'a> {
    store: Store<'a>,
    factory: Value,
    n: i64,
    mirror: Option<Watcher>,
}

impl<'a> Counter<'a> {
    fn start(store: Store<'a>, mut factory: Value) -> Self {
        // A call must outlast the failover.
        factory["spring"]["timeoutMs"] = 50_000.into();
        let subject = Subject { driver: store.driver, name: store.name };
        let (port, arguments) = (factory["port"].as_u64().unwrap(), json!({"key": KEY}));
        let mirror = || subject.mirror(port as u16, with(arguments, factory.clone()));
        let mut counter = Self { store, mirror: (!RULE.is_empty()).then(mirror), factory, n: 0 };
        counter.add_on_two_nodes();
        counter.begin("restartFactory", KEY, json!({})).ok();
        counter.add_on_two_nodes();
        counter
    }

    fn begin(&self, op: &str, key: &str, mut arguments: Value) -> Call {
        arguments.as_object_mut().unwrap().extend(self.factory.as_object().unwrap().clone());
        self.store.begin(op, key, arguments)
    }

    fn add(&mut self, confirm: Value) -> Call {
        self.n += 1;
        let edit = json!({"incr": {"/n": 1}, "pick": ["/n"]});
        self.begin(
            "edit",
            KEY,
            json!({"witness": "ANY", "edit": edit, "feed": FEED, "confirm": confirm}),
        )
    }

    fn add_on_two_nodes(&mut self) {
        for confirm in [Value::Null, json!({"replicas": 1, "timeoutMs": 50_000})] {
            assert_eq!(self.add(confirm).ok()["value"]["/n"], self.n);
        }
    }

    /// Waits and a follower begin on the old primary, and must see a write on the new one. If `old`
    /// is killed, that write begins while there is no primary.
    fn fail_over(&mut self, old: &mut Server, kill: bool, new: &Server, promote: impl FnOnce()) {
        let same = json!({"witness": "PRESENT", "when": [["/n", "EQ", self.n]]});
        let waiters = Vec::from_iter((0..WAITERS).map(|_| self.begin("wait", KEY, same.clone())));
        let mut follower = self.begin("follow", FEED, json!({"after": "$"}));
        let all = WAITERS + 1 + i64::from(self.mirror.is_some());
        eventually("all block", || old.client().stat("clients", "blocked_clients") >= all);
        let early = kill.then(|| {
            old.kill();
            self.add(Value::Null)
        });
        promote();
        eventually("it is the primary", || has_role(new, "master"));
        eventually("the old one isn't", || kill || has_role(old, "slave"));

        let version = early.unwrap_or_else(|| self.add(Value::Null)).ok()["version"].clone();
        let entry = json!({"version": version, "value": {"n": self.n}});
        waiters.into_iter().for_each(|mut waiter| assert_eq!(waiter.ok(), entry));
        assert_eq!(follower.record()["fields"]["version"], version);
        follower.cancel();
        assert_eq!(self.begin("scan", KEY, json!({})).ok(), json!([[KEY, entry]]));
        let mut direct = new.client();
        must!(direct, "SELECT", if self.factory["cluster"] == true { 0 } else { DATABASE });
        assert_eq!(run!(direct, "VSTATE.GET", KEY)[0].text(), version);
        if let Some(mirror) = &mut self.mirror {
            mirror.await_equal(&mut direct);
        }
    }
}

/// A change of role closes connections.
fn has_role(server: &Server, role: &str) -> bool {
    server.client().try_call(&words!("ROLE")).is_ok_and(|reply| reply[0] == role)
}

fn with_a_static_primary_and_replica(store: Store) {
    let mut first = Server::with(&RULE);
    let mut second = first.replica(Launch::new(&RULE));
    let factory = json!({"port": first.port, "replicaPort": second.port, "spring": {"pool": true}});
    let mut counter = Counter::start(store, factory);
    let mut admin = first.client();
    counter.fail_over(&mut first, false, &second, || must!(admin, "FAILOVER"));
    counter.add_on_two_nodes();
    counter.fail_over(&mut second, true, &first, || must!(first.client(), "REPLICAOF NO ONE"));
}

fn under_sentinel(store: Store) {
    let mut primary = Server::with(&RULE);
    let replica = primary.replica(Launch::new(&RULE));
    let sentinel = primary.sentinel(1, "");
    let mut watcher = sentinel.client();
    let factory = json!({"port": sentinel.port, "spring": {"sentinel": "m"}});
    let mut counter = Counter::start(store, factory);
    counter.fail_over(&mut primary, true, &replica, || must!(watcher, "SENTINEL FAILOVER m"));
}

fn in_a_cluster(store: Store) {
    let mut cluster = Cluster::with(2, true, &RULE);
    assert_eq!(cluster.owner(cluster.slot(KEY), 0), 1);
    let [seed, first, _, second] = &mut cluster.nodes[..] else { unreachable!() };
    let mut counter = Counter::start(store, json!({"port": seed.port, "cluster": true}));
    counter.fail_over(first, false, second, || must!(second.client(), "CLUSTER FAILOVER"));
    counter.add_on_two_nodes();
    counter.fail_over(second, true, first, || must!(first.client(), "CLUSTER FAILOVER TAKEOVER"));
}

#[test]
fn the_store_outlives_failovers_and_a_restart_of_its_factory() {
    // It is built in a copy, since the shared cases build in the checkout at the same time.
    let (mut rig, copy) = (Rig::start("java"), TempDir::new().unwrap());
    rig.shell.folder = copy.path().into();
    let report = rig.shell.run(&format!(
        r#"(cd '{}'; git ls-files -z -co --exclude-standard clients/java examples/java |
            xargs -0 cp --parents -t "$OLDPWD")
        cd clients/java
        {MAVEN} -q -Pchecks -pl tests -am test-compile exec:exec -Dexec.executable=echo \
            -Dexec.classpathScope=test -Dexec.args=path=%classpath"#,
        project_path("").display()
    ));
    let (_, path) = report.lines().rev().find_map(|line| line.split_once("path=")).unwrap();
    let driver = Driver::start(&rig.shell, &format!("{JAVA} -cp '{path}' vstate.Driver"));
    let store = Store { rig: &rig, driver: &driver, name: "spring", cluster: false };
    thread::scope(|scope| {
        for (name, case) in [
            ("static", with_a_static_primary_and_replica as fn(Store)),
            ("Sentinel", under_sentinel),
            ("cluster", in_a_cluster),
        ] {
            thread::Builder::new()
                .name(name.into())
                .spawn_scoped(scope, move || case(store))
                .unwrap();
        }
    });
}
