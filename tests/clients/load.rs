//! Seeded writes under the mirrors' prefix, to whichever server takes them.

use crate::rig::DATABASE;
use crate::watcher::{key, padded};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;
use testkit::{Client, eventually, words};

#[derive(Default)]
pub struct Load {
    applied: AtomicUsize,
    ended: AtomicBool,
}

/// Ends the load also when a test fails.
struct Ending<'a>(&'a Load);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.ended.store(true, SeqCst);
    }
}

impl Load {
    /// Writes before, during and after `fault`. It touches only keys whose name is a number, so it
    /// can't mend what a mirror has missed of the others.
    pub fn around(ports: &[u16], fault: impl FnOnce(&Self)) {
        let load = Self::default();
        thread::scope(|scope| {
            let _ending = Ending(&load);
            scope.spawn(|| load.write(ports));
            load.await_writes();
            fault(&load);
            load.await_writes();
        });
    }

    pub fn await_writes(&self) {
        let before = self.applied.load(SeqCst);
        eventually("the load has written", || self.applied.load(SeqCst) >= before + 10);
    }

    fn write(&self, ports: &[u16]) {
        let mut random = fastrand::Rng::with_seed(26);
        while !self.ended.load(SeqCst) {
            let commands = Vec::from_iter((0..random.usize(1..4)).map(|_| command(&mut random)));
            if ports.iter().any(|&port| applies(port, &commands) == Some(true)) {
                self.applied.fetch_add(1, SeqCst);
            }
            // Many of these run at once.
            thread::sleep(Duration::from_millis(15));
        }
    }
}

fn command(random: &mut fastrand::Rng) -> Vec<Vec<u8>> {
    let (key, payload) = (key(random.u8(..12)), padded(random.usize(..1000)));
    match random.u8(..10) {
        0 => words!("DEL", key),
        1 => words!("SET", key, payload),
        2 => words!("VSTATE.SET", key, payload, "PX 40"),
        3 | 4 => words!("VSTATE.SET", key, payload),
        _ => words!("VSTATE.EDIT", key, "ANY INCR /n 7"),
    }
}

/// A cluster refuses the `SELECT`.
fn applies(port: u16, commands: &[Vec<Vec<u8>>]) -> Option<bool> {
    let mut client = Client::try_connect(port).ok()?;
    let opening = [words!("SELECT", DATABASE), words!("MULTI")];
    let all = [&opening, commands, &[words!("EXEC")]].concat();
    client.try_send(&all).ok()?;
    let replies: Vec<_> = all.iter().map(|_| client.try_receive().ok()).collect::<Option<_>>()?;
    Some(!replies.last()?.is_error(""))
}
