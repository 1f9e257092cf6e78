//! A program that decodes a tree, changes it and encodes it. It knows where each value came from, so
//! it can tell the right result with no pairing, and it shares no code with the merge.

use fastrand::Rng;
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, Debug, Default)]
pub struct Codec {
    pub drops_members: bool,
    pub rounds: bool,
    pub adds_defaults: bool,
    pub drops_nulls: bool,
    pub sorts: bool,
    pub dedupes: bool,
}

impl Codec {
    pub fn decode(&self, stored: &Value) -> Value {
        match stored {
            Value::Object(members) => {
                let known = members.iter().filter(|(name, _)| self.knows(name));
                let mut seen: Map<_, _> =
                    known.map(|(name, value)| (name.clone(), self.decode(value))).collect();
                if self.adds_defaults {
                    // If a set dropped `{}` for being like a stored default, no text would show that.
                    seen.entry("a").or_insert(json!(if self.dedupes { 5 } else { 1 }));
                    seen.entry("e").or_insert(json!([]));
                }
                seen.into()
            }
            Value::Array(elements) => self.elements(elements).into_iter().map(|it| it.1).collect(),
            Value::Number(number) if self.rounds => json!(number.as_f64().unwrap() as u64),
            scalar => scalar.clone(),
        }
    }

    fn knows(&self, name: &str) -> bool {
        !(self.drops_members && name.starts_with('x'))
    }

    /// Each with its stored index.
    fn elements(&self, stored: &[Value]) -> Vec<(usize, Value)> {
        let mut seen: Vec<(usize, Value)> = Vec::new();
        for (index, element) in stored.iter().map(|element| self.decode(element)).enumerate() {
            let is_repeat = self.dedupes && seen.iter().any(|(_, earlier)| *earlier == element);
            if !(is_repeat || self.drops_nulls && element.is_null()) {
                seen.push((index, element));
            }
        }
        if self.sorts {
            seen.sort_by_key(|(_, element)| element.to_string());
        }
        seen
    }
}

pub struct Program {
    pub rng: Rng,
    pub codec: Codec,
    /// Whether elements may look alike. Otherwise each has a value that no other has.
    pub lookalikes: bool,
    serial: u64,
}

impl Program {
    pub fn new(seed: u64, lookalikes: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let [drops_members, rounds, adds_defaults, drops_nulls, sorts, dedupes] =
            std::array::from_fn(|_| rng.bool());
        let codec = Codec { drops_members, rounds, adds_defaults, drops_nulls, sorts, dedupes };
        Self { rng, codec, lookalikes, serial: 100 }
    }

    pub fn object(&mut self, depth: usize) -> Value {
        let names = ["a", "b", "é", "x", "x2"].map(|name| self.rng.bool().then_some(name));
        names.into_iter().flatten().map(|name| (name, self.value(depth))).collect()
    }

    fn value(&mut self, depth: usize) -> Value {
        match self.rng.usize(..if depth == 0 { 3 } else { 8 }) {
            0 => json!(self.rng.u64(..2)),
            1 => json!((1 << 53) + self.rng.u64(..3)),
            2 => [json!(null), json!(""), json!("é\"\n"), json!(2.0)][self.rng.usize(..4)].clone(),
            3 => self.object(depth - 1),
            _ => {
                let key = ["id", "k", ""][self.rng.usize(..3)];
                (0..self.rng.usize(..6)).map(|_| self.element(key, depth - 1)).collect()
            }
        }
    }

    fn element(&mut self, key: &str, depth: usize) -> Value {
        if self.codec.drops_nulls && self.rng.usize(..6) == 0 {
            return Value::Null;
        }
        if self.lookalikes {
            return if key.is_empty() { self.value(depth) } else { self.object(depth) };
        }
        // Odd, so that a double rounds it.
        let unique = json!((1 << 53) + 8 * self.fresh().as_u64().unwrap() + 1);
        if key.is_empty() {
            return unique;
        }
        let mut record = self.object(depth);
        record[key] = unique;
        record
    }

    fn fresh(&mut self) -> Value {
        self.serial += 1;
        json!(self.serial)
    }

    /// The payload after some changes, and what should then be stored.
    pub fn update(&mut self, stored: &Value, is_root: bool) -> (Value, Value) {
        let (payload, expected) = match stored {
            Value::Object(members) => self.update_object(members),
            Value::Array(elements) => self.update_array(elements),
            _ => [(); 2]
                .map({
                    let fresh = self.fresh();
                    move |()| fresh.clone()
                })
                .into(),
        };
        let is_untouched = !is_root && payload == self.codec.decode(stored);
        (payload, if is_untouched { stored.clone() } else { expected })
    }

    fn update_object(&mut self, stored: &Map<String, Value>) -> (Value, Value) {
        let base = self.codec.decode(&stored.clone().into());
        let (mut payload, mut expected) = (base.as_object().unwrap().clone(), stored.clone());
        for (name, seen) in base.as_object().unwrap() {
            let is_key = name == "id" || name == "k";
            match (self.rng.usize(..6), stored.get(name)) {
                (0, _) if !is_key => {
                    payload.remove(name);
                    expected.remove(name);
                }
                (1..=3, Some(value)) if !is_key => {
                    (payload[name], expected[name]) = self.update(value, false);
                }
                (_, None) if *seen != json!([]) => _ = expected.insert(name.clone(), seen.clone()),
                _ => {}
            }
        }
        // With a new value in it, a changed element can't become the twin of another.
        if Value::from(payload.clone()) != base || self.rng.bool() {
            let fresh = self.fresh();
            payload.insert("new".into(), fresh.clone());
            expected.insert("new".into(), fresh);
        }
        (payload.into(), expected.into())
    }

    fn update_array(&mut self, stored: &[Value]) -> (Value, Value) {
        let seen = self.codec.elements(stored);
        // The stored index, the element in the payload, and that in the result.
        let mut rows: Vec<_> =
            seen.iter().map(|(at, seen)| (Some(*at), seen.clone(), stored[*at].clone())).collect();
        let has_ids = rows.iter().all(|row| row.1.get("id").is_some());
        // Only ids can follow elements through several kinds of change.
        for _ in 0..if has_ids { 4 } else { 1 } {
            match self.rng.usize(..4) {
                0 => {
                    let new = json!({ if has_ids { "id" } else { "k" }: self.fresh() });
                    rows.insert(self.rng.usize(..=rows.len()), (None, new.clone(), new));
                }
                1 => rows.retain(|_| self.rng.usize(..3) > 0),
                2 if !self.lookalikes => self.rng.shuffle(&mut rows),
                _ => {
                    for row in &mut rows {
                        let is_record = |at: &usize| !(self.lookalikes && stored[*at].is_array());
                        if let Some(at) = row.0.filter(is_record).filter(|_| self.rng.bool()) {
                            (row.1, row.2) = self.update(&stored[at], false);
                        }
                    }
                }
            }
        }
        let payload: Vec<_> = rows.iter().map(|row| row.1.clone()).collect();
        // What the codec dropped stays behind the last element before it that is still there.
        let mut place = 0;
        for (index, element) in stored.iter().enumerate() {
            if let Some(row) = rows.iter().position(|row| row.0 == Some(index)) {
                place = row + 1;
            } else if seen.iter().all(|(at, _)| *at != index)
                && (self.codec.drops_nulls && element.is_null()
                    || payload.contains(&self.codec.decode(element)))
            {
                rows.insert(place, (None, Value::Null, element.clone()));
                place += 1;
            }
        }
        (payload.into(), rows.into_iter().map(|row| row.2).collect())
    }

    /// With whitespace, escapes and an order of members that are all by chance.
    pub fn spell(&mut self, value: &Value) -> String {
        let space = ["", "", " ", "\r\n\t"][self.rng.usize(..4)];
        let comma = format!("{space},{space}");
        match value {
            Value::Object(members) => {
                let member = |(name, value): (&String, _)| {
                    format!("{}{space}:{space}{}", self.spell(&json!(name)), self.spell(value))
                };
                let mut members: Vec<_> = members.iter().map(member).collect();
                self.rng.shuffle(&mut members);
                format!("{{{space}{}{space}}}", members.join(&comma))
            }
            Value::Array(elements) => {
                let elements: Vec<_> = elements.iter().map(|element| self.spell(element)).collect();
                format!("[{space}{}{space}]", elements.join(&comma))
            }
            Value::String(_) if self.rng.bool() => {
                value.to_string().replace('é', "\\u00e9").replace('i', "\\u0069")
            }
            scalar => scalar.to_string(),
        }
    }
}
