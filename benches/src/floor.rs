//! A `CAS` against the least that any module's could cost, which is `tests/support/floor.c`.

use crate::costs::sample;
use crate::measure::{SIZES, depth_for, in_turn, row, table};
use crate::operation::{Driver, Op};
use testkit::{Launch, c_library, must};

pub fn report() {
    let dir = tempfile::tempdir().unwrap();
    let floor = c_library("floor", r#"NAME="floor""#, dir.path());
    let server = Launch::new(&format!("loadmodule {floor:?}")).start_in(dir);
    let mut meter = server.client();
    table("Server CPU of a CAS, over the floor's", &["", "128 B", "4 KB"]);
    for (setting, floor) in [("native", Op::FloorCall), ("in-place", Op::FloorDirect)] {
        must!(meter, "CONFIG SET vstate.write", setting);
        let ratios = SIZES[..2].iter().map(|&(_, size)| {
            let mut driver = Driver::new(server.client(), size, depth_for(size));
            let series = in_turn(2, 61, |index| {
                let op = [Op::Cas, floor][index];
                driver.prepare(op);
                sample(&mut meter, &mut driver, op, || ()).cpu_us
            });
            series[0].over(&series[1])
        });
        row(&format!("{setting}, over {}", floor.label()), ratios);
    }
}
