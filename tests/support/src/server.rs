use crate::{Client, eventually, project_path, run, words};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use tempfile::TempDir;

/// `VSTATE_SERVER`, which `make` sets from `SERVER`.
pub fn server_path() -> PathBuf {
    std::env::var_os("VSTATE_SERVER").map_or_else(|| "redis-server".into(), PathBuf::from)
}

/// The command-line client beside the server, or else the one on `PATH`.
pub fn cli_path() -> PathBuf {
    let beside = ["redis-cli", "valkey-cli"].map(|name| server_path().with_file_name(name));
    beside.into_iter().find(|path| path.exists()).unwrap_or_else(|| "redis-cli".into())
}

/// The release build, brought up to date: `cargo test` doesn't build a cdylib.
pub fn module_path() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| {
        let built =
            Command::new(project_path("scripts/build")).stderr(Stdio::inherit()).output().unwrap();
        assert!(built.status.success(), "the module doesn't build");
        String::from_utf8(built.stdout).unwrap().trim_end().into()
    })
}

/// Builds a C file beside this crate into `dir`, with one macro defined.
pub fn c_library(name: &str, define: &str, dir: &Path) -> PathBuf {
    let library = dir.join(format!("{name}.so"));
    let built = Command::new("cc")
        .args(["-shared", "-fPIC", "-O2", "-Wall", "-Werror", "-D", define, "-o"])
        .args([&library, &project_path(&format!("tests/support/{name}.c"))])
        .status();
    assert!(built.unwrap().success());
    library
}

/// Below the ephemeral range, so that no outgoing connection takes it while a server restarts.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next =
        || (10_000 + (std::process::id() % 97 * 211 + TAKEN.fetch_add(1, Relaxed)) % 22_000) as u16;
    let mut candidates = std::iter::repeat_with(next).take(22_000);
    candidates.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).expect("a free port")
}

/// How to start a server.
#[derive(Clone)]
pub struct Launch {
    /// The program and its first arguments, ending in the server's binary.
    pub command: Vec<String>,
    pub module: Option<PathBuf>,
    pub config: String,
    /// `vstate.write`. By default it is `VSTATE_WRITE`, which `make` sets from `WRITE`.
    pub write: &'static str,
    pub sentinel: bool,
    /// Seconds to add to the server's wall clock.
    pub clock_shift_s: i64,
}

impl Launch {
    /// `config` is lines of redis.conf.
    pub fn new(config: &str) -> Self {
        Self {
            command: vec![server_path().display().to_string()],
            module: Some(module_path().to_owned()),
            config: config.to_owned(),
            write: match std::env::var("VSTATE_WRITE").as_deref() {
                Ok("in-place") => "in-place",
                Ok("native" | "") | Err(_) => "native",
                Ok(other) => panic!("WRITE is {other}: expected native or in-place"),
            },
            sentinel: false,
            clock_shift_s: 0,
        }
    }

    pub fn without_module(self) -> Self {
        Self { module: None, ..self }
    }

    /// Starts the server through a program that runs it in its own process, as `env` does.
    pub fn under(mut self, wrapper: &[&str]) -> Self {
        self.command.splice(..0, wrapper.iter().map(|word| word.to_string()));
        self
    }

    /// Makes the server fail rather than allocate more.
    pub fn within_megabytes(self, megabytes: usize) -> Self {
        self.under(&["sh", "-c", &format!(r#"ulimit -d {} && exec "$@""#, megabytes << 10), "sh"])
    }

    pub fn start(self) -> Server {
        self.start_in(TempDir::new().unwrap())
    }

    pub fn start_in(self, dir: TempDir) -> Server {
        let mut server = Server { launch: self, port: free_port(), dir, child: None };
        server.restart();
        server
    }
}

pub struct Server {
    /// Takes effect at the next restart.
    pub launch: Launch,
    pub port: u16,
    dir: TempDir,
    child: Option<Child>,
}

impl Server {
    pub fn start() -> Self {
        Self::with("")
    }

    pub fn with(config: &str) -> Self {
        Launch::new(config).start()
    }

    /// For a test of what holds only under `vstate.write native`.
    pub fn native(config: &str) -> Self {
        Launch { write: "native", ..Launch::new(config) }.start()
    }

    #[track_caller]
    pub fn client(&self) -> Client {
        Client::connect(self.port)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path("server.log")).unwrap()).into_owned()
    }

    pub fn is_valkey(&self) -> bool {
        self.client().info("server", "valkey_version").is_some()
    }

    /// The Redis version, or the one that Valkey stands in for.
    pub fn redis_version(&self) -> (u32, u32) {
        let version = self.client().info("server", "redis_version").unwrap();
        let mut parts = version.split('.').map(|part| part.parse().unwrap());
        (parts.next().unwrap(), parts.next().unwrap())
    }

    /// Whether the manual says that this server takes a rule in `vstate.feeds`.
    pub fn can_record(&self) -> bool {
        let version = self.client().info("server", "redis_version").unwrap();
        self.redis_version() >= (7, 2) && !(0..4).any(|patch| version == format!("7.2.{patch}"))
    }

    /// Starts a replica of this server, and waits until it follows the stream.
    pub fn replica(&self, launch: Launch) -> Server {
        self.replica_through(self, launch)
    }

    /// The same for a server that is itself a replica of `primary`.
    pub fn replica_through(&self, primary: &Server, launch: Launch) -> Server {
        let replica = launch.start();
        assert_eq!(run!(replica.client(), "REPLICAOF 127.0.0.1", self.port), "+OK");
        primary.sync(&replica);
        replica
    }

    /// A Sentinel that monitors this primary as `m`, once it knows the replica.
    pub fn sentinel(&self, quorum: usize, config: &str) -> Server {
        let config = format!("sentinel monitor m 127.0.0.1 {} {quorum}\n{config}", self.port);
        let sentinel = Launch { sentinel: true, ..Launch::new(&config).without_module() }.start();
        let mut c = sentinel.client();
        eventually("Sentinel knows the replica", || {
            run!(c, "SENTINEL REPLICAS m").to_string().contains("master-link-status ok")
        });
        sentinel
    }

    /// Waits until `replica` has everything that this server has written.
    pub fn sync(&self, replica: &Server) {
        let (mut primary, mut replica) = (self.client(), replica.client());
        // After a full sync the stream starts at the replica's next acknowledgement, which
        // comes once a second. A write that arrives proves that it has started.
        assert!(matches!(run!(primary, "PUBLISH sync now"), crate::Reply::Int(_)));
        let offset = primary.stat("replication", "master_repl_offset");
        eventually("the replica has caught up", || {
            replica.info("replication", "master_link_status").as_deref() == Some("up")
                && replica.stat("replication", "slave_repl_offset") >= offset
        });
    }

    /// The most memory that the process has held so far, in bytes.
    pub fn peak_memory(&self) -> usize {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.child.as_ref().unwrap().id()))
                .unwrap();
        let kilobytes =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        kilobytes.unwrap().trim().parse::<usize>().unwrap() << 10
    }

    /// Sends a signal such as `STOP`.
    pub fn signal(&self, name: &str) {
        let command = format!("kill -s {name} {}", self.child.as_ref().unwrap().id());
        assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success());
    }

    /// As `kill -9`.
    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }

    /// Shuts down in order, and tells whether the exit status was 0.
    pub fn shut_down(&mut self) -> bool {
        assert!(self.client().try_call(&words!("SHUTDOWN NOSAVE")).is_err());
        self.child.take().unwrap().wait().unwrap().success()
    }

    /// Kills the server if it runs, and starts it on the same port and files.
    pub fn restart(&mut self) {
        self.kill();
        // A child that was just forked for a save may still hold the socket.
        eventually("the port is free", || TcpListener::bind(("127.0.0.1", self.port)).is_ok());
        let Launch { command, module, config, write, sentinel, clock_shift_s } = &self.launch;
        let mut text = format!("bind 127.0.0.1\nport {}\n", self.port);
        if !sentinel {
            text += "save \"\"\nrepl-diskless-sync-delay 0\n";
        }
        if let Some(module) = module {
            text += &format!("loadmodule \"{}\"\n", module.display());
            // An older build, such as the benchmark's baseline, has no such config.
            if *write != "native" {
                text += &format!("vstate.write {write}\n");
            }
        }
        let preload = (*clock_shift_s != 0).then(|| {
            // That thread sleeps until a time on the shifted clock, so it would spin.
            text += "jemalloc-bg-thread no\n";
            (
                "LD_PRELOAD",
                c_library("shifted_clock", &format!("SHIFT={clock_shift_s}"), self.dir.path()),
            )
        });
        std::fs::write(self.path("server.conf"), text + config + "\n").unwrap();
        let log = std::fs::File::options()
            .append(true)
            .create(true)
            .open(self.path("server.log"))
            .unwrap();
        let child = Command::new(&command[0])
            .args(&command[1..])
            .arg(self.path("server.conf"))
            .args(sentinel.then_some("--sentinel"))
            .envs(preload)
            .current_dir(self.dir.path())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap_or_else(|error| {
                panic!("can't start {command:?}: {error}. `make test` installs a server")
            });
        let own_id = format!("process_id:{}\r", child.id());
        self.child = Some(child);
        eventually("the server is up", || {
            let exited = self.child.as_mut().unwrap().try_wait().unwrap().is_some();
            assert!(!exited, "the server exited:\n{}", self.log());
            let info = Client::try_connect(self.port)
                .ok()
                .and_then(|mut c| c.try_call(&words!("INFO")).ok());
            let info = info.map(|info| info.to_string()).unwrap_or_default();
            info.contains(&own_id) && !info.contains("\nloading:1")
        });
    }
}

/// Every test also checks that its servers met no crash and no panic.
impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        let log = self.log();
        let broke = ["BUG REPORT", "panicked at", "vstate: internal error"]
            .iter()
            .any(|sign| log.contains(sign));
        if broke && std::thread::panicking() {
            eprintln!("{log}");
        } else {
            assert!(!broke, "{log}");
        }
    }
}
