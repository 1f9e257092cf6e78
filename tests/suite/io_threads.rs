//! With `io-threads`, newer servers look for a command's keys off the main thread.

use std::thread;
use testkit::{Cluster, Server, run, words};

const CONFIG: &str = "io-threads 3\nio-threads-do-reads yes\nappendonly yes";

fn transactions_reach_the_aof_once_each(server: &mut Server) {
    // Valkey otherwise uses its threads only under more load than a small machine can make.
    for setting in ["events-per-io-thread 0", "io-threads-always-active yes"] {
        let reply = run!(server.client(), "CONFIG SET", setting);
        assert!(reply == "+OK" || reply.is_error("ERR Unknown option"), "{reply}");
    }
    let good = words!("VSTATE.TXN 2 {a}1 {a}n CAS ANY {} COUNT f");
    let batch = vec![[good.clone(), good, words!("VSTATE.TXN 9 {a}1 DEL ANY")]; 50].concat();
    let mut count = 0;
    testkit::eventually("the threads have read commands", || {
        thread::scope(|scope| {
            for mut c in (0..12).map(|_| server.client()) {
                let batch = &batch;
                scope.spawn(move || {
                    for replies in (0..40).map(|_| c.pipeline(batch)) {
                        replies.iter().skip(2).step_by(3).for_each(|reply| {
                            reply.assert_error("ERR syntax error: expected as many keys")
                        });
                    }
                });
            }
        });
        count += 48_000;
        server.client().stat("stats", "io_threaded_reads_processed") > 0
    });
    let count = count.to_string();
    assert_eq!(run!(server.client(), "HGET {a}n f"), count);
    assert!(server.shut_down());
    server.restart();
    testkit::eventually("the count is back", || run!(server.client(), "HGET {a}n f") == count);
}

#[test]
fn transactions_are_safe_on_a_single_server() {
    transactions_reach_the_aof_once_each(&mut Server::with(CONFIG));
}

#[test]
fn transactions_are_safe_in_a_cluster() {
    transactions_reach_the_aof_once_each(&mut Cluster::with(1, false, CONFIG).nodes[0]);
}
