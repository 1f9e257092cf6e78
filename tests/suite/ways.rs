//! Sends one step in every way that a user can, and checks that all the ways agree.

use testkit::{Client, Reply, Server, Words, must, run, words};

type Command = Vec<Vec<u8>>;

/// As the stored payload: there is no key.
pub const NO_KEY: &str = "";

const SCRIPT: &str = "return redis.pcall(unpack(ARGV))";
const LIBRARY: &str = "#!lua name=ways
    redis.register_function('send', function(_, args) return redis.pcall(unpack(args)) end)";

#[derive(Clone, Copy, Debug)]
enum Way {
    Resp2,
    Resp3,
    Multi,
    Script,
    Function,
    Txn,
    Once,
}

const OTHER_WAYS: [Way; 6] =
    [Way::Resp3, Way::Multi, Way::Script, Way::Function, Way::Txn, Way::Once];

/// What a step did to the key `k`, which had version 5.
#[derive(Debug, PartialEq)]
pub struct Effect {
    /// The outcome or the error. A version other than 5 reads `new`.
    pub reply: Reply,
    pub payload: String,
}

pub struct Ways {
    pub c: Client,
    resp3: Client,
    _server: Server,
}

/// The command that stores `payload` in `k`, under version 5.
pub fn store(payload: &str) -> Command {
    let comma = if payload == "{}" { "" } else { "," };
    words!("SET k", format!(r#"{{"@v":5{comma}{}"#, &payload[1..]).into_bytes())
}

impl Ways {
    pub fn start() -> Self {
        let server = Server::start();
        let (mut c, mut resp3) = (server.client(), server.client());
        must!(c, "FUNCTION LOAD", LIBRARY.as_bytes());
        must!(resp3, "HELLO 3");
        Self { c, resp3, _server: server }
    }

    /// `step` is a command without its `VSTATE.` and its key, as in a `TXN`.
    #[track_caller]
    pub fn play(&mut self, stored: &str, step: impl Words) -> Effect {
        let step = words!(step);
        let effect = self.play_in(Way::Resp2, stored, &step);
        for way in OTHER_WAYS {
            assert_eq!(self.play_in(way, stored, &step), effect, "{way:?}: {}", shown(&step));
        }
        effect
    }

    /// The texts that these `PICK`s give, joined by spaces.
    #[track_caller]
    pub fn picks(&mut self, stored: &str, picks: impl Words) -> String {
        let reply = self.play(stored, words!("CHECK 5", picks)).reply;
        if reply.is_failure() {
            return reply.to_string();
        }
        reply[2].items().iter().map(Reply::to_string).collect::<Vec<_>>().join(" ")
    }

    /// Whether `IF <condition>` holds. With `NOT` it must give the opposite.
    #[track_caller]
    pub fn holds(&mut self, stored: &str, condition: &str) -> bool {
        let replies = ["IF", "IF NOT"].map(|keyword| {
            self.play(stored, words!("CHECK ANY", keyword, condition)).reply.to_string()
        });
        let met = replies.each_ref().map(|reply| reply.starts_with("[OK"));
        let unmet = replies.each_ref().map(|reply| reply.starts_with("[UNMET"));
        assert!(met[0] && unmet[1] || unmet[0] && met[1], "{condition}: {replies:?}");
        met[0]
    }

    /// The payload after an `EDIT` with these options, or the status of its refusal, or its error.
    #[track_caller]
    pub fn edit(&mut self, stored: &str, options: impl Words) -> String {
        let Effect { reply, payload } = self.play(stored, words!("EDIT ANY", options));
        match &reply {
            Reply::Error(text) => text.clone(),
            _ if reply[0] == "OK" => payload,
            _ => reply[0].to_string(),
        }
    }

    /// The text of the error that `step` must be.
    #[track_caller]
    pub fn error(&mut self, stored: &str, step: impl Words) -> String {
        let step = words!(step);
        match self.play(stored, &step).reply {
            Reply::Error(text) => text,
            other => panic!("{}: expected an error, got {other:?}", shown(&step)),
        }
    }

    #[track_caller]
    fn play_in(&mut self, way: Way, stored: &str, step: &Command) -> Effect {
        let mut setup = vec![words!("DEL k receipt")];
        setup.extend((stored != NO_KEY).then(|| words!(store(stored), "EXAT 4000000000")));
        self.c.must_pipeline(&setup);
        let state = [words!("VSTATE.GET k"), words!("PEXPIRETIME k"), words!("DBSIZE")];
        let before = self.c.pipeline(&state);
        let mut reply = self.send(way, step);
        let after = self.c.pipeline(&state);
        if reply.is_failure() {
            assert_eq!(after, before, "{way:?}: {} gave {reply:?}", shown(step));
        }
        if let Reply::Array(outcome) = &mut reply
            && outcome[1] != "5"
            && outcome[1] != "nil"
        {
            assert!(after[0] == "nil" || after[0][0] == outcome[1], "{way:?}: {}", shown(step));
            outcome[1] = Reply::Bulk("new".into());
        }
        let payload = if after[0] == "nil" { NO_KEY.into() } else { after[0][1].to_string() };
        Effect { reply, payload }
    }

    #[track_caller]
    fn send(&mut self, way: Way, step: &Command) -> Reply {
        let single = words!([b"VSTATE.", &step[0][..]].concat(), "k", step[1..].to_vec());
        match way {
            Way::Resp2 => self.c.call(&single),
            Way::Resp3 => self.resp3.call(&single),
            Way::Multi => self.c.multi(&[single])[0].clone(),
            Way::Script => run!(self.c, "EVAL", SCRIPT.as_bytes(), 0, single),
            Way::Function => run!(self.c, "FCALL send 0", single),
            Way::Txn => outcome_of(&run!(self.c, "VSTATE.TXN 1 k", step), 1),
            Way::Once => {
                let txn = words!("VSTATE.TXN 2 receipt k ONCE 900000", step);
                let reply = self.c.call(&txn);
                assert_eq!(self.c.call(&txn), reply, "resent: {}", shown(step));
                outcome_of(&reply, 2)
            }
        }
    }
}

/// A step's part of a `TXN`'s reply, as the single command would give it.
fn outcome_of(reply: &Reply, step: usize) -> Reply {
    match reply {
        Reply::Error(text) => Reply::Error(text.replace(&format!(" (step {step})"), "")),
        _ => reply[step].clone(),
    }
}

fn shown(step: &Command) -> String {
    format!("{:.300}", String::from_utf8_lossy(&step.join(&b' ')))
}
