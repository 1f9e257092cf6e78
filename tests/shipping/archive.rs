use crate::{fresh_clone, output, shell};
use std::path::Path;
use tempfile::TempDir;
use testkit::{Launch, run};

fn assert_serves(launch: Launch) {
    let server = launch.start();
    run!(server.client(), "VSTATE.CAS k ABSENT {}").ok_version();
}

fn files(dir: &Path) -> String {
    output(&mut shell(dir, r"find . -type f -printf '%P %m\n' | LC_ALL=C sort"))
}

#[test]
fn the_archive_and_the_installed_files_work_without_the_checkout() {
    let (clone, outside) = (fresh_clone(), TempDir::new().unwrap());
    let line = r#"umask 077; make dist; cp -r dist "$OUT"
        make install DESTDIR="$OUT/staged"; make install PREFIX="$OUT/my prefix""#;
    output(shell(clone.path(), line).env("OUT", outside.path()));
    drop(clone);

    let line = "sha256sum --check *.sha256; mkdir ../unpacked; tar -xzf *.tar.gz -C ../unpacked --strip-components 1";
    output(&mut shell(&outside.path().join("dist"), line));
    let unpacked = outside.path().join("unpacked");
    assert_eq!(files(&unpacked), "LICENSE 644\nlibvstate.so 755\nredis.conf.example 644");
    assert_serves(Launch { module: Some(unpacked.join("libvstate.so")), ..Launch::new("") });

    let staged = outside.path().join("staged/usr/local");
    let example = "share/doc/vstate/redis.conf.example";
    assert_eq!(
        files(&staged),
        format!("lib/vstate/libvstate.so 755\nshare/doc/vstate/LICENSE 644\n{example} 644")
    );
    let config = |prefix: &Path| std::fs::read_to_string(prefix.join(example)).unwrap();
    assert!(config(&staged).contains("\nloadmodule \"/usr/local/lib/vstate/libvstate.so\"\n"));
    assert_serves(Launch::new(&config(&outside.path().join("my prefix"))).without_module());
}
