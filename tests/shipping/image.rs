//! Builds the Dockerfile with `make image` on stand-in bases, and runs what comes out.

use crate::{fresh_clone, output, shell};
use serde_json::{Value, json};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command};
use tempfile::TempDir;
use testkit::{Client, eventually, free_port, module_path, project_path, run, words};

const LOAD: &str = "/usr/local/lib/vstate/libvstate.so";

/// A clone, and an image store of its own.
struct Workshop {
    clone: TempDir,
    store: TempDir,
}

impl Workshop {
    fn new() -> Self {
        let workshop = Self { clone: fresh_clone(), store: TempDir::new().unwrap() };
        let store = workshop.store.path().display();
        let config =
            format!("[storage]\ndriver='vfs'\ngraphroot='{store}/graph'\nrunroot='{store}/run'");
        std::fs::write(workshop.store.path().join("storage.conf"), config).unwrap();
        // A docker and a podman without an engine, which `make image` has to pass over.
        workshop.run(r#"ln -s /bin/false "$STORE/docker"; ln -s /bin/false "$STORE/podman""#);
        workshop.run("tests/shipping/stand-in builder");
        workshop
    }

    fn shell(&self, line: &str) -> Command {
        let mut command = shell(self.clone.path(), &format!("PATH=$STORE:$PATH; {line}"));
        command.env("STORE", self.store.path()).env("BUILDAH_ISOLATION", "chroot");
        command.env("CONTAINERS_STORAGE_CONF", self.store.path().join("storage.conf"));
        command
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        output(&mut self.shell(line))
    }

    /// Gives the config of the image `vstate`.
    fn build(&self, flavour: &str, server: &str) -> Value {
        let server = output(Command::new(project_path("scripts/server")).arg(server));
        let line = format!(
            r#". scripts/lib.sh; tests/shipping/stand-in {flavour} "$SERVER" "$(cli_for "$SERVER")" "$MODULE""#
        );
        output(self.shell(&line).env("SERVER", server).env("MODULE", module_path()));
        self.run(&format!(
            r#"rust=$(rustc --print sysroot) crates=${{CARGO_HOME:-$HOME/.cargo}}
            make image BUILDER=localhost/builder BASE=localhost/{flavour} IMAGE_OPTIONS="--pull-never \
                -v /usr:/host/usr:ro -v /etc:/host/etc:ro -v $rust:$rust:ro -v $crates:$crates:ro -v $PWD/target:/src/target""#
        ));
        let image: Value =
            serde_json::from_str(&self.run("buildah inspect --type image vstate")).unwrap();
        image["Docker"]["config"].clone()
    }

    /// As `docker run -v VOLUME:/data vstate ARGS`. Unlike that, buildah has to be given the entrypoint.
    fn start(&self, config: &Value, args: &str) -> Container<'_> {
        let (name, port, volume) =
            (self.run("buildah from vstate"), free_port(), TempDir::new().unwrap());
        // Otherwise buildah puts a folder of its own over the one that is given.
        self.run(&format!("buildah config --volume /data- {name}"));
        let files = [
            ("plain.conf", format!("vstate.validate json\n# loadmodule {LOAD}\n")),
            ("outer.conf", "include \"/data/inner *.conf\"\r\n".into()),
            ("inner one.conf", format!("  LoadModule \"{LOAD}\"\r\nvstate.validate json")),
        ];
        files
            .iter()
            .for_each(|(name, text)| std::fs::write(volume.path().join(name), text).unwrap());
        let args = if args.is_empty() { joined(&config["Cmd"]) } else { args.to_owned() };
        let line = format!(
            r#"exec buildah run -v "$VOLUME:/data" --env PORT={port} {name} -- {} {args} >"$VOLUME/log" 2>&1"#,
            joined(&config["Entrypoint"])
        );
        let child = self.shell(&line).env("VOLUME", volume.path()).spawn().unwrap();
        let mut container = Container { workshop: self, name, port, volume, child };
        eventually("the server is up", || {
            let log =
                std::fs::read_to_string(container.volume.path().join("log")).unwrap_or_default();
            assert!(container.child.try_wait().unwrap().is_none(), "{args}\n{log}");
            log.contains("Ready to accept connections")
        });
        container
    }
}

fn joined(words: &Value) -> String {
    words
        .as_array()
        .unwrap()
        .iter()
        .map(|word| word.as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

struct Container<'w> {
    workshop: &'w Workshop,
    name: String,
    port: u16,
    volume: TempDir,
    child: Child,
}

impl Container<'_> {
    fn is_healthy(&self, config: &Value, options: &str) -> bool {
        let check = joined(&config["Healthcheck"]["Test"]).replace("CMD ", "");
        let args = format!("'VSTATE_HEALTHCHECK_ARGS=-p {}'", self.port);
        let line = format!("buildah run --env {args} {options} {} -- {check}", self.name);
        self.workshop.shell(&line).output().unwrap().status.success()
    }
}

impl Drop for Container<'_> {
    fn drop(&mut self) {
        if let Ok(mut c) = Client::try_connect(self.port) {
            _ = [words!("AUTH secret"), words!("SHUTDOWN NOSAVE")]
                .map(|command| c.try_call(&command));
        }
        _ = (self.child.kill(), self.child.wait());
    }
}

#[test]
fn the_image_loads_the_module_once_and_keeps_what_its_base_does() {
    let workshop = Workshop::new();
    for (flavour, server) in [("redis", "redis-8.8"), ("redis", "debian"), ("valkey", "valkey-9.1")]
    {
        let config = workshop.build(flavour, server);
        assert_eq!(
            (&config["Volumes"], &config["WorkingDir"]),
            (&json!({"/data": {}}), &json!("/data"))
        );
        let launches = [
            (String::new(), "shape"),
            ("--vstate.validate json".into(), "json"),
            (format!("{flavour}-server --appendonly yes"), "shape"),
            (format!("--loadmodule {LOAD}"), "shape"),
            (format!("'--loadmodule {LOAD}'"), "shape"),
            ("/data/plain.conf".into(), "json"),
            (format!("{flavour}-server outer.conf --save 900 1"), "json"),
            ("--include /data/outer.conf".into(), "json"),
            (format!("{flavour}-server /usr/local/share/doc/vstate/redis.conf.example"), "shape"),
        ];
        for (args, validate) in launches {
            let container = workshop.start(&config, &args);
            let mut c = Client::connect(container.port);
            assert_eq!(run!(c, "MODULE LIST").to_string().matches("name vstate").count(), 1);
            assert_eq!(run!(c, "CONFIG GET vstate.validate")[1], validate, "{args}");
            run!(c, "VSTATE.CAS k ABSENT {}").ok_version();
            assert_eq!(run!(c, "SAVE"), "+OK");
            let dump = container.volume.path().join("dump.rdb").metadata().unwrap();
            assert_eq!((dump.uid(), dump.mode() & 0o777), (999, 0o600));
            assert!(container.is_healthy(&config, ""));
        }

        let container = workshop.start(&config, "--requirepass secret --enable-module-command yes");
        assert!(!container.is_healthy(&config, ""));
        assert!(container.is_healthy(&config, "--env REDISCLI_AUTH=secret"));
        let mut c = Client::connect(container.port);
        assert_eq!(
            c.pipeline(&[words!("AUTH secret"), words!("MODULE UNLOAD vstate")]),
            ["+OK", "+OK"]
        );
        assert!(!container.is_healthy(&config, "--env REDISCLI_AUTH=secret"));
        let other =
            format!("buildah run {} -- docker-entrypoint.sh sh -c 'echo $#'", container.name);
        assert_eq!(workshop.run(&other), "0");
    }
}
