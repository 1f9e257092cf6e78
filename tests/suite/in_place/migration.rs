//! A slot moves while its entries are written in place.

use super::{assert_same, launch, padded, splices};
use testkit::{Client, Cluster, Documents, Reply, eventually, must, run, words};

/// Writes to whichever of the two primaries serves the slot, and the same to a plain server.
struct Writer {
    nodes: [Client; 2],
    witness: Client,
    documents: Documents,
    beats: i64,
}

impl Writer {
    /// `None` if neither node can take the command while the slot moves.
    fn route(&mut self, command: &[Vec<u8>]) -> Option<Reply> {
        let mut node = 0;
        loop {
            let reply = self.nodes[node].call(command);
            if reply.is_error("ASK") {
                let asked = self.nodes[1 - node].pipeline(&[words!("ASKING"), command.to_vec()]);
                return asked.into_iter().nth(1).filter(|reply| !reply.is_error(""));
            } else if reply.is_error("MOVED") {
                node = 1 - node;
            } else {
                assert!(reply.is_error("TRYAGAIN") || !reply.is_failure(), "{reply}");
                return Some(reply).filter(|reply| !reply.is_error(""));
            }
        }
    }

    fn write(&mut self) {
        for command in self.documents.writes(20) {
            if self.route(&command).is_some() {
                self.witness.must(&command);
            }
        }
        let beat = words!("VSTATE.EDIT {b}beat PRESENT INCR /a 1 PX 90000");
        self.beats += i64::from(self.route(&beat).is_some());
    }

    #[track_caller]
    fn assert_nothing_is_lost(&mut self) {
        for key in Documents::keys() {
            let payload = |reply: Reply| (reply != "nil").then(|| reply[1].clone());
            let moved = self.route(&words!("VSTATE.GET", key)).unwrap();
            assert_eq!(payload(moved), payload(run!(self.witness, "VSTATE.GET", key)));
            let deadline = words!("PEXPIRETIME", key);
            assert_eq!(self.route(&deadline).unwrap(), self.witness.call(&deadline));
        }
        let beat = self.route(&words!("VSTATE.GET {b}beat PICK /a")).unwrap();
        assert_eq!(beat[1][0].number(), self.beats);
    }
}

#[test]
fn both_kinds_of_slot_migration_lose_nothing() {
    let cluster = Cluster::with(2, true, "enable-debug-command yes");
    let witness = launch("").start();
    must!(witness.client(), "CONFIG SET vstate.write native");
    for node in &cluster.nodes {
        must!(node.client(), "CONFIG SET vstate.write in-place rdb-key-save-delay 60000");
    }
    let slot = cluster.slot("{b}");
    let nodes = [0, 1].map(|node| cluster.nodes[node].client());
    let mut writer =
        Writer { nodes, witness: witness.client(), documents: Documents::new(3), beats: 0 };
    must!(writer.nodes[0], "VSTATE.SET {b}beat", padded("0", 5000));
    let check = |writer: &mut Writer, owner: usize| {
        eventually("the slot has moved", || {
            writer.write();
            (0..4).all(|node| cluster.owner(slot, node) == owner)
        });
        (0..3).for_each(|_| writer.write());
        writer.assert_nothing_is_lost();
        assert_eq!(writer.nodes[owner].stat("vstate", "vstate_splice_mismatches"), 0);
        assert_same(&[&cluster.nodes[owner], &cluster.nodes[owner + 2]]);
    };
    check(&mut writer, 0);

    cluster.begin_move(slot, 0, 1);
    while cluster.move_keys(slot, 0, 1, 1) {
        writer.write();
    }
    cluster.finish_move(slot, 0, 1);
    check(&mut writer, 1);

    // These send a snapshot, and then the commands that were propagated meanwhile.
    let [target, source] = &mut writer.nodes;
    let forks = source.stat("stats", "total_forks");
    // Its first deadline passes while the snapshot is on its way.
    must!(source, "VSTATE.SET {b}lease", padded("0", 5000), "PX 250");
    if run!(source, "COMMAND INFO cluster|migrateslots") != "[nil]" {
        must!(source, "CLUSTER MIGRATESLOTS SLOTSRANGE", slot, slot, "NODE", cluster.id(0));
    } else if run!(target, "COMMAND INFO cluster|migration") != "[nil]" {
        must!(target, "CLUSTER MIGRATION IMPORT", slot, slot);
    } else {
        return assert!(splices(source) > 0);
    }
    // The stream must be taken as it is, though no client could make these writes here.
    must!(target, "CONFIG SET vstate.max-payload 10");
    must!(target, "CONFIG RESETSTAT");
    let mut lease = None;
    eventually("the slot has arrived", || {
        if lease.is_none() && writer.nodes[1].stat("stats", "total_forks") > forks {
            lease = Some(run!(writer.nodes[1], "VSTATE.EDIT {b}lease PRESENT INCR /a 1 PX 90000"));
        }
        let beat = run!(writer.nodes[1], "VSTATE.EDIT {b}beat PRESENT INCR /a 1 PX 90000");
        writer.beats += i64::from(!beat.is_error(""));
        for command in writer.documents.writes(5) {
            if !writer.nodes[1].call(&command).is_error("") {
                writer.witness.must(&command);
            }
        }
        cluster.owner(slot, 0) == 0
    });
    assert!(writer.nodes[0].info("commandstats", "cmdstat_vstate.splice").is_some());
    must!(writer.nodes[0], "CONFIG SET vstate.max-payload 64mb");
    // On a slow machine it may have expired first, or have moved already.
    if let Some(renewed) = lease.filter(|reply| !reply.is_failure()) {
        assert_eq!(run!(writer.nodes[0], "VSTATE.CHECK {b}lease ANY"), renewed);
    }
    check(&mut writer, 0);
}
