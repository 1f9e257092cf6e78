//! The rules of paths and edits, restated on a parsed tree. `serde_json_path` does the matching.

use super::generate::{Document, Path};
use serde_json::{Value, json};
use serde_json_path::JsonPath;
use std::cmp::Ordering;

/// The pointers of what `path` matches, in stored order.
pub fn matches(document: &Document, path: &str) -> Vec<String> {
    let found = JsonPath::parse(path).expect(path).query_located(&document.tree);
    let mut pointers: Vec<_> = found.locations().map(|place| place.to_json_pointer()).collect();
    pointers.sort_by_key(|pointer| document.spans[pointer].value.start);
    pointers
}

/// A selected value, and the names that are looked up in it.
#[derive(Clone, Debug)]
pub struct Target {
    pub selected: String,
    pub names: Vec<String>,
}

impl Target {
    pub fn all(document: &Document, path: &Path, first: bool) -> Vec<Self> {
        let selected = matches(document, &path.selection).into_iter();
        let target = |selected| Self { selected, names: path.names.clone() };
        selected.take(if first { 1 } else { usize::MAX }).map(target).collect()
    }

    pub fn pointer(&self) -> String {
        self.names.iter().fold(self.selected.clone(), |pointer, name| format!("{pointer}/{name}"))
    }

    /// Like the pointer, but the name "0" in an array is not the array's first element.
    fn place(&self, tree: &Value) -> String {
        self.names.iter().fold(self.selected.clone(), |place, name| {
            let mark = if tree.pointer(&place).is_some_and(Value::is_array) { "." } else { "" };
            format!("{place}/{mark}{name}")
        })
    }

    pub fn find<'t>(&self, tree: &'t Value) -> Option<&'t Value> {
        self.names.iter().try_fold(tree.pointer(&self.selected)?, |value, name| value.get(name))
    }
}

pub fn order(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64().partial_cmp(&b.as_f64()),
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        _ => None,
    }
}

/// With every number as a float, so that spellings don't count. The generated ones fit exactly.
pub fn normalized(value: &Value) -> Value {
    match value {
        Value::Number(number) => json!(number.as_f64()),
        Value::Array(items) => items.iter().map(normalized).collect(),
        Value::Object(members) => {
            members.iter().map(|(name, value)| (name.clone(), normalized(value))).collect()
        }
        other => other.clone(),
    }
}

/// One edit of one target.
#[derive(Clone, Debug)]
pub struct TreeEdit {
    pub verb: &'static str,
    pub target: Target,
    pub operand: Value,
    pub by_path: bool,
}

impl TreeEdit {
    /// `None` if the stored contents don't allow it.
    fn apply(&self, tree: &mut Value, before: &Value) -> Option<()> {
        let (stored, operand) = (self.target.find(before), self.operand.clone());
        let mut place = tree.pointer_mut(&self.target.selected)?;
        for name in &self.target.names {
            if *place == "missing" {
                *place = json!({});
            }
            place = place.as_object_mut()?.entry(name).or_insert(json!("missing"));
        }
        match (self.verb, stored) {
            ("REMOVE", _) => *place = json!(REMOVED),
            ("APPEND", None) if *place == "missing" => *place = json!([operand]),
            ("APPEND", _) => place.as_array_mut()?.push(operand),
            ("PUT", _) | (_, None) => *place = operand,
            ("INCR", Some(stored)) if stored.is_i64() && operand.is_i64() => {
                *place = json!(stored.as_i64()? + operand.as_i64()?)
            }
            ("INCR", Some(stored)) => *place = json!(stored.as_f64()? + operand.as_f64()?),
            ("MIN", Some(stored)) if order(&operand, stored)?.is_lt() => *place = operand,
            ("MAX", Some(stored)) if order(&operand, stored)?.is_gt() => *place = operand,
            _ => {}
        }
        Some(())
    }

    fn covers(&self, other: &Self, tree: &Value) -> bool {
        let (outer, inner) = (self.target.place(tree) + "/", other.target.place(tree) + "/");
        self.verb != "APPEND" && inner.starts_with(&outer)
    }
}

/// Drops the removals that find nothing, and those by path that give way to another edit.
pub fn give_way(tree: &Value, changes: &mut Vec<TreeEdit>) {
    changes.retain(|change| change.verb != "REMOVE" || change.target.find(tree).is_some());
    for index in (0..changes.len()).rev() {
        let place = changes[index].target.place(tree);
        let shared = changes.iter().filter(|other| other.target.place(tree) == place).count() > 1;
        if changes[index].verb == "REMOVE" && changes[index].by_path && shared {
            changes.remove(index);
        }
    }
}

pub fn overlap(tree: &Value, changes: &[TreeEdit]) -> bool {
    changes.iter().enumerate().any(|(index, change)| {
        changes[..index]
            .iter()
            .any(|earlier| earlier.covers(change, tree) || change.covers(earlier, tree))
    })
}

/// Marks a removed value, so that indexes don't shift until all edits are made.
const REMOVED: &str = "removed";

fn sweep(value: &mut Value) {
    let keep = |inner: &mut Value| {
        sweep(inner);
        *inner != REMOVED
    };
    match value {
        Value::Object(members) => members.retain(|_, inner| keep(inner)),
        Value::Array(items) => items.retain_mut(keep),
        _ => {}
    }
}

/// The tree after changes that don't overlap, or `None` if its contents don't allow one of them.
pub fn edited(before: &Value, changes: &[TreeEdit]) -> Option<Value> {
    let mut tree = marked(before, changes)?;
    sweep(&mut tree);
    Some(tree)
}

/// What the record at this pointer has become, unless the changes have removed it or replaced a value around it.
pub fn record_after(before: &Value, changes: &[TreeEdit], record: &str) -> Option<Value> {
    let replaces = |change: &TreeEdit| {
        ["PUT", "REMOVE"].contains(&change.verb)
            && record.starts_with(&(change.target.place(before) + "/"))
    };
    let mut value = marked(before, changes)?.pointer(record)?.clone();
    sweep(&mut value);
    (value != REMOVED && !changes.iter().any(replaces)).then_some(value)
}

fn marked(before: &Value, changes: &[TreeEdit]) -> Option<Value> {
    let mut tree = before.clone();
    for change in changes {
        if change.verb != "REMOVE" || change.target.find(before).is_some() {
            change.apply(&mut tree, before)?;
        }
    }
    Some(tree)
}
