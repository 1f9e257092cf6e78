//! The chart on the performance page.

use crate::measure::SIZES;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const COLORS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(153, 204, 187),
    RGBColor(0, 158, 115),
    RGBColor(170, 170, 170),
    RGBColor(213, 94, 0),
];

/// A bar per operation and size, in multiples of a plain `SET`.
pub fn draw(bars: &[(&str, [f64; 4])]) {
    let path = testkit::project_path("target/performance.svg");
    let area = SVGBackend::new(&path, (820, 380)).into_drawing_area();
    area.fill(&WHITE).unwrap();
    let top = bars.iter().flat_map(|(_, values)| *values).fold(1.0, f64::max) * 1.15;
    let mut chart = ChartBuilder::on(&area)
        .caption(
            "Server CPU per conditional write, in multiples of a plain SET",
            ("sans-serif", 20),
        )
        .margin(12)
        .x_label_area_size(30)
        .y_label_area_size(36)
        .build_cartesian_2d(-0.5..3.5, 0.0..top)
        .unwrap();
    let size_name = |x: &f64| SIZES[x.round() as usize].0.to_owned();
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .x_labels(4)
        .x_label_formatter(&size_name)
        .label_style(("sans-serif", 16))
        .draw()
        .unwrap();

    let width = 0.85 / bars.len() as f64;
    let above = TextStyle::from(("sans-serif", 14)).pos(Pos::new(HPos::Center, VPos::Bottom));
    for (index, ((label, values), color)) in bars.iter().zip(COLORS).enumerate() {
        let tops = || (0..).map(|size| f64::from(size) - 0.425 + index as f64 * width).zip(*values);
        chart
            .draw_series(tops().map(|(left, value)| {
                Rectangle::new([(left, 0.0), (left + width * 0.92, value)], color.filled())
            }))
            .unwrap()
            .label(*label)
            .legend(move |(x, y)| Rectangle::new([(x, y - 5), (x + 12, y + 5)], color.filled()));
        chart
            .draw_series(tops().map(|(left, value)| {
                Text::new(format!("{value:.1}"), (left + width * 0.46, value), above.clone())
            }))
            .unwrap();
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperLeft)
        .background_style(WHITE)
        .label_font(("sans-serif", 16))
        .draw()
        .unwrap();
    area.present().unwrap();
    println!("\nThe chart is in target/performance.svg.");
}
