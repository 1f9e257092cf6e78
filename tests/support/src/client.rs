use crate::{PATIENCE, Reply, eventually, run};
use redis::RedisResult;
use std::io::Write;
use std::net::TcpStream;

/// A bare connection: it never reconnects, resends or hides a push.
pub struct Client {
    stream: TcpStream,
    parser: redis::Parser,
}

impl Client {
    pub fn try_connect(port: u16) -> std::io::Result<Self> {
        let stream = TcpStream::connect(("127.0.0.1", port))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Self { stream, parser: redis::Parser::new() })
    }

    #[track_caller]
    pub fn connect(port: u16) -> Self {
        Self::try_connect(port).unwrap()
    }

    /// Appends a command's wire form to `out`.
    pub fn encode(words: &[impl AsRef<[u8]>], out: &mut Vec<u8>) {
        write!(out, "*{}\r\n", words.len()).unwrap();
        for word in words {
            write!(out, "${}\r\n", word.as_ref().len()).unwrap();
            out.extend_from_slice(word.as_ref());
            out.extend_from_slice(b"\r\n");
        }
    }

    pub fn send_encoded(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        self.stream.write_all(bytes)
    }

    pub fn try_send(&mut self, commands: &[impl AsRef<[Vec<u8>]>]) -> std::io::Result<()> {
        let mut out = Vec::new();
        commands.iter().for_each(|words| Self::encode(words.as_ref(), &mut out));
        self.send_encoded(&out)
    }

    #[track_caller]
    pub fn send(&mut self, words: &[Vec<u8>]) {
        self.try_send(&[words]).unwrap();
    }

    pub fn try_receive(&mut self) -> RedisResult<Reply> {
        self.parser.parse_value(&self.stream).map(Reply::from)
    }

    #[track_caller]
    pub fn receive(&mut self) -> Reply {
        self.try_receive().unwrap()
    }

    pub fn try_call(&mut self, words: &[Vec<u8>]) -> RedisResult<Reply> {
        self.try_send(&[words])?;
        self.try_receive()
    }

    #[track_caller]
    pub fn call(&mut self, words: &[Vec<u8>]) -> Reply {
        self.try_call(words).unwrap()
    }

    #[must_use = "a failure would go unnoticed: check the replies, or use `must_pipeline`"]
    #[track_caller]
    pub fn pipeline(&mut self, commands: &[Vec<Vec<u8>>]) -> Vec<Reply> {
        self.try_send(commands).unwrap();
        commands.iter().map(|_| self.receive()).collect()
    }

    /// The reply to `EXEC`.
    #[track_caller]
    pub fn multi(&mut self, commands: &[Vec<Vec<u8>>]) -> Reply {
        assert_eq!(run!(self, "MULTI"), "+OK");
        // A command that isn't queued makes the reply to `EXEC` an error.
        _ = self.pipeline(commands);
        run!(self, "EXEC")
    }

    /// What [`must!`](crate::must) calls.
    #[track_caller]
    pub fn must(&mut self, words: &[Vec<u8>]) {
        assert_done(words, &self.call(words));
    }

    /// A pipeline in which an error or a refusal fails the test.
    #[track_caller]
    pub fn must_pipeline(&mut self, commands: &[Vec<Vec<u8>>]) {
        for (words, reply) in commands.iter().zip(self.pipeline(commands)) {
            assert_done(words, &reply);
        }
    }

    /// A `MULTI` in which an error or a refusal fails the test, as does a broken `WATCH`.
    #[track_caller]
    pub fn must_multi(&mut self, commands: &[Vec<Vec<u8>>]) {
        for (words, reply) in commands.iter().zip(self.multi(commands).items()) {
            assert_done(words, reply);
        }
    }

    /// A field of `INFO <section>`.
    pub fn info(&mut self, section: &str, field: &str) -> Option<String> {
        let info = run!(self, "INFO", section);
        let value =
            info.text().lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.map(str::to_owned)
    }

    #[track_caller]
    pub fn stat(&mut self, section: &str, field: &str) -> i64 {
        self.info(section, field).unwrap_or_else(|| panic!("INFO has no {field}")).parse().unwrap()
    }

    /// How often the server has run a command.
    pub fn calls(&mut self, command: &str) -> i64 {
        let stats = self.info("commandstats", &format!("cmdstat_{command}"));
        stats.map_or(0, |stats| stats.split(['=', ',']).nth(1).unwrap().parse().unwrap())
    }

    #[track_caller]
    pub fn await_waiters(&mut self, count: usize) {
        eventually(&format!("{count} clients wait"), || {
            self.stat("vstate", "vstate_waiters") == count as i64
        });
    }

    /// Every key of the database, with its serialized value and its deadline.
    pub fn snapshot(&mut self) -> Vec<(Reply, Reply, Reply)> {
        let mut keys = run!(self, "KEYS *").items().to_vec();
        keys.sort_by(|a, b| a.bytes().cmp(b.bytes()));
        let describe = |key: Reply| {
            let value = run!(self, "DUMP", key);
            let deadline = run!(self, "PEXPIRETIME", key);
            (key, value, deadline)
        };
        keys.into_iter().map(describe).collect()
    }
}

#[track_caller]
fn assert_done(words: &[Vec<u8>], reply: &Reply) {
    let command = || String::from_utf8_lossy(&words.join(&b' ')).into_owned();
    assert!(!reply.is_failure(), "`{:.200}` failed: {reply:?}", command());
}

/// What [`words!`](crate::words) takes.
pub trait Words {
    fn add_to(&self, words: &mut Vec<Vec<u8>>);
}

impl<T: Words + ?Sized> Words for &T {
    fn add_to(&self, words: &mut Vec<Vec<u8>>) {
        T::add_to(self, words);
    }
}

macro_rules! impl_words {
    ($($type:ty),+ => |$value:ident| $words:expr) => {$(
        impl Words for $type {
            fn add_to(&self, words: &mut Vec<Vec<u8>>) {
                let $value = self;
                words.extend($words);
            }
        }
    )+};
}

impl_words!(str, String => |text| text.split_ascii_whitespace().map(Vec::from));
impl_words!([u8], Vec<u8> => |bytes| [bytes.to_vec()]);
impl_words!(i32, i64, u16, usize => |number| [number.to_string().into_bytes()]);
impl_words!(Reply => |reply| [reply.bytes().to_vec()]);
impl_words!(Vec<Vec<u8>> => |all| all.iter().cloned());

impl<const N: usize> Words for [u8; N] {
    fn add_to(&self, words: &mut Vec<Vec<u8>>) {
        words.push(self.to_vec());
    }
}
