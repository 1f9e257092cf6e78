//! How much memory a path takes at most, parsed and while it is looked for. That is many times its text.

use super::{Expression, Filter, Path, Selector};

/// A path's place in its step, and the state of its walk.
const PATH: usize = 512;
/// What the pass for pointers keeps for each token: a node of the query, and what was found there.
const TOKEN: usize = 384;
/// The least that a list takes, since it starts with room for four.
const LIST: usize = 256;

impl Path {
    pub fn footprint(&self) -> usize {
        let leading = self.selection.iter().flat_map(|own| own.leading.tokens());
        let names = self.names.tokens().chain(leading).map(|name| TOKEN + 3 * name.len());
        PATH + names.sum::<usize>()
            + self.selection.as_ref().map_or(0, |own| of_selectors(&own.selectors))
    }
}

fn of_selectors(selectors: &[Selector]) -> usize {
    let of_one = |selector: &Selector| match selector {
        Selector::Name(name) => name.bytes.len(),
        Selector::Filter(filter) => of_filter(filter),
        Selector::Index(_) | Selector::All | Selector::Slice(..) => 0,
    };
    LIST + selectors
        .iter()
        .map(|selector| 2 * size_of::<Selector>() + of_one(selector))
        .sum::<usize>()
}

fn of_filter(filter: &Filter) -> usize {
    2 * LIST
        + filter.spelling.len()
        + filter.values.iter().map(|value| of_selectors(value)).sum::<usize>()
        + of_expression(&filter.expression)
}

fn of_expression(expression: &Expression) -> usize {
    2 * size_of::<Expression>()
        + match expression {
            Expression::Or(parts) | Expression::And(parts) => parts.iter().map(of_expression).sum(),
            Expression::Not(inner) => of_expression(inner),
            Expression::Exists(_) => 0,
            Expression::Contains(_, filter, after) => of_filter(filter) + of_selectors(after),
            Expression::Compare(.., literal) => literal.footprint(),
        }
}
