//! This build against another, whose path is in `BASELINE`.

use crate::costs::sample;
use crate::measure::{SIZES, depth_for, in_turn, row, table};
use crate::operation::{Driver, Op};
use testkit::{Launch, Server};

pub fn report() {
    let Some(path) = std::env::var_os("BASELINE") else {
        return println!("\nTo compare with another build, give its path as BASELINE.");
    };
    let servers =
        [Server::start(), Launch { module: Some(path.into()), ..Launch::new("") }.start()];
    table(
        "Server CPU, this build over the baseline",
        &[&[""][..], &SIZES.map(|(name, _)| name)].concat(),
    );
    for op in
        [Op::PlainSet, Op::Get, Op::Set, Op::Cas, Op::Check, Op::RefusedCas, Op::Patch, Op::Txn]
    {
        let ratios = SIZES.map(|(_, size)| {
            let mut drivers = servers
                .each_ref()
                .map(|server| Driver::new(server.client(), size, depth_for(size)));
            drivers.iter_mut().for_each(|driver| driver.prepare(op));
            let mut meters = servers.each_ref().map(Server::client);
            let series = in_turn(2, 21, |index| {
                sample(&mut meters[index], &mut drivers[index], op, || ()).cpu_us
            });
            series[0].over(&series[1])
        });
        row(op.label(), ratios);
    }
}
