//! Builds the Dockerfile with `make image` on stand-in bases, and runs what comes out.

use crate::platform::Platform;
use crate::shell::{output, shell};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use tempfile::TempDir;
use testkit::{Client, eventually, free_port, project_path, words};

/// An image store of its own.
pub struct Workshop {
    store: TempDir,
    builder_options: String,
}

impl Workshop {
    pub fn new() -> Self {
        let mut workshop = Self { store: TempDir::new().unwrap(), builder_options: String::new() };
        let store = workshop.store.path().display();
        let config =
            format!("[storage]\ndriver='vfs'\ngraphroot='{store}/graph'\nrunroot='{store}/run'");
        std::fs::write(workshop.store.path().join("storage.conf"), config).unwrap();
        // A docker and a podman without an engine, which `make image` has to pass over.
        workshop.run(r#"ln -s /bin/false "$STORE/docker"; ln -s /bin/false "$STORE/podman""#);
        workshop.builder_options = workshop.run("tests/shipping/stand-in builder");
        workshop
    }

    pub fn shell(&self, line: &str) -> Command {
        let mut command = shell(&project_path(""), &format!("PATH=$STORE:$PATH; {line}"));
        command.env("STORE", self.store.path()).env("BUILDAH_ISOLATION", "chroot");
        command.env("CONTAINERS_STORAGE_CONF", self.store.path().join("storage.conf"));
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        output(&mut self.shell(line))
    }

    /// The command that builds on a base with this program as its server.
    pub fn make_image(
        &self,
        platform: &Platform,
        flavour: &str,
        tools: &str,
        server: &Path,
    ) -> Command {
        let options = &self.builder_options;
        let arch = if platform.is_arm64() { "arm64" } else { "amd64" };
        let mut command = self.shell(&format!(
            r#". scripts/lib.sh
            tests/shipping/stand-in {flavour} {tools} {arch} "$SERVER" "$(cli_for "$SERVER")"
            make image BUILDER=localhost/builder BASE=localhost/base \
                IMAGE_OPTIONS="--pull-never --platform linux/{arch} {options}""#
        ));
        command.env("SERVER", server);
        command
    }

    pub fn build(
        &self,
        platform: &Platform,
        flavour: &str,
        tools: &str,
        server: &Path,
    ) -> Image<'_> {
        output(&mut self.make_image(platform, flavour, tools, server));
        let mut described: Value =
            serde_json::from_str(&self.run("buildah inspect --type image vstate")).unwrap();
        let container = self.run("buildah from --pull-never vstate");
        // Otherwise buildah puts a folder of its own over the volume that it is given.
        self.run(&format!("buildah config --volume /data- {container}"));
        let root = self.run(&format!("buildah mount {container}")).into();
        Image { workshop: self, described: described["Docker"].take(), container, root }
    }
}

pub struct Image<'w> {
    workshop: &'w Workshop,
    container: String,
    pub described: Value,
    /// Its files.
    pub root: PathBuf,
}

impl Image<'_> {
    /// A list in the image's config, as shell words.
    pub fn words(&self, pointer: &str) -> String {
        let list = self.described["config"].pointer(pointer).unwrap().as_array().unwrap();
        let words = list.iter().map(|word| word.as_str().unwrap()).filter(|word| *word != "CMD");
        words.collect::<Vec<_>>().join(" ")
    }

    /// The line for `docker run -v VOLUME:/data --entrypoint '' OPTIONS vstate COMMAND`.
    pub fn line(&self, options: &str, command: &str) -> String {
        format!(r#"buildah run -v "$VOLUME:/data" {options} {} -- {command}"#, self.container)
    }

    #[track_caller]
    pub fn run(&self, volume: &TempDir, line: &str) -> String {
        output(self.workshop.shell(line).env("VOLUME", volume.path()))
    }

    /// The container shares this machine's network, so `$LISTEN` names a free port on loopback.
    /// `$ENTRYPOINT` is the image's, which buildah doesn't put first by itself.
    pub fn start(&self, volume: TempDir, options: &str, command: &str) -> Container<'_> {
        let (port, log) = (free_port(), volume.path().join("log"));
        let line = format!(r#"exec {} >"$VOLUME/log" 2>&1"#, self.line(options, command));
        let child = (self.workshop.shell(&line).env("VOLUME", volume.path()))
            .env("ENTRYPOINT", self.words("/Entrypoint"))
            .env("LISTEN", format!("--bind 127.0.0.1 --port {port}"))
            .spawn();
        let mut container = Container { image: self, port, volume, child: child.unwrap() };
        eventually("the server is up", || {
            let exited = container.child.try_wait().unwrap().is_some();
            let log = std::fs::read_to_string(&log).unwrap_or_default();
            assert!(!exited, "{options} {command}\n{log}");
            log.contains("Ready to accept connections") || log.contains("Sentinel ID is")
        });
        container
    }
}

pub struct Container<'i> {
    image: &'i Image<'i>,
    pub port: u16,
    pub volume: TempDir,
    child: Child,
}

impl Container<'_> {
    /// What the health check prints, as an error if it fails.
    pub fn health(&self, options: &str) -> Result<String, String> {
        let options = format!("--env 'VSTATE_HEALTHCHECK_ARGS=-p {}' {options}", self.port);
        let line = self.image.line(&options, &self.image.words("/Healthcheck/Test"));
        let ran =
            self.image.workshop.shell(&line).env("VOLUME", self.volume.path()).output().unwrap();
        let said = String::from_utf8(ran.stdout).unwrap();
        if ran.status.success() { Ok(said) } else { Err(said) }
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
