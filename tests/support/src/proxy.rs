use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

/// A loopback proxy that can lose a reply: the command runs, and its caller sees a closed socket.
pub struct Proxy {
    pub port: u16,
    flags: Arc<Flags>,
}

type Rule = dyn Fn(&[u8]) -> bool + Send + Sync;

struct Flags {
    passes: Box<Rule>,
    loses_reply: Box<Rule>,
    drop_reply: AtomicBool,
    closed: AtomicBool,
}

impl Proxy {
    pub fn to(server_port: u16) -> Self {
        Self::dropping(server_port, |_| false)
    }

    /// Also loses the reply to each request that `rule` picks.
    pub fn dropping(
        server_port: u16,
        rule: impl Fn(&[u8]) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self::faulty(server_port, |_| true, rule)
    }

    /// Also shows each request to `passes` first. That delays it by blocking, and with false loses
    /// it and closes its connection.
    pub fn faulty(
        server_port: u16,
        passes: impl Fn(&[u8]) -> bool + Send + Sync + 'static,
        loses_reply: impl Fn(&[u8]) -> bool + Send + Sync + 'static,
    ) -> Self {
        let flags = Flags {
            passes: Box::new(passes),
            loses_reply: Box::new(loses_reply),
            drop_reply: false.into(),
            closed: false.into(),
        };
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), flags: Arc::new(flags) };
        let flags = proxy.flags.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !flags.closed.load(SeqCst)) {
                if let Ok(server) = TcpStream::connect(("127.0.0.1", server_port)) {
                    relay(client, server, flags.clone());
                }
            }
        });
        proxy
    }

    pub fn drop_next_reply(&self) {
        self.flags.drop_reply.store(true, SeqCst);
    }
}

fn relay(client: TcpStream, server: TcpStream, flags: Arc<Flags>) {
    let (client, server) = (Arc::new(client), Arc::new(server));
    let picked = Arc::new(AtomicBool::new(false));
    let (pick, rules) = (picked.clone(), flags.clone());
    forward(client.clone(), server.clone(), move |request| {
        let passes = (rules.passes)(request);
        pick.fetch_or(passes && (rules.loses_reply)(request), SeqCst);
        passes
    });
    forward(server, client, move |_| {
        !(picked.load(SeqCst) || flags.drop_reply.swap(false, SeqCst))
    });
}

/// Copies on a thread of its own until a side closes or `passes` refuses, and then closes `to`.
fn forward(
    from: Arc<TcpStream>,
    to: Arc<TcpStream>,
    passes: impl Fn(&[u8]) -> bool + Send + 'static,
) {
    thread::spawn(move || {
        let mut buffer = [0; 16384];
        while let Ok(len @ 1..) = (&*from).read(&mut buffer) {
            if !passes(&buffer[..len]) || (&*to).write_all(&buffer[..len]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.flags.closed.store(true, SeqCst);
        // Ends the blocking `accept`.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}
