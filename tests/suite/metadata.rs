//! What the live server reports of each command.

use testkit::{Reply, Server, project_path, run};

const COMMANDS: [(&str, i64, &str, &str); 14] = [
    ("get", -2, "readonly fast", "k"),
    ("mget", -2, "readonly fast", "k"),
    ("set", -3, "write denyoom", "k {}"),
    ("cas", -4, "write denyoom", "k ANY {}"),
    ("del", -3, "write fast", "k ANY"),
    ("check", -3, "readonly fast", "k ANY"),
    ("patch", -4, "write denyoom", "k ANY {}"),
    ("edit", -5, "write denyoom", "k ANY REMOVE /a"),
    ("renew", -4, "write", "k ANY PERSIST"),
    ("mwait", -5, "readonly blocking movablekeys", "1 k 1 0"),
    ("wait", -4, "readonly blocking", "k 1 0"),
    ("splice", -5, "write", "k 5 9 0,0,0:;"),
    ("feed", 2, "readonly fast", "k"),
    ("txn", -5, "write denyoom movablekeys", "1 k DEL ANY"),
];

#[test]
fn arity_flags_and_keys_are_declared() {
    let server = Server::start();
    let mut c = server.client();
    let acl_probe = usize::from(server.redis_version() < (7, 2));
    assert_eq!(
        run!(c, "COMMAND LIST FILTERBY MODULE vstate").items().len(),
        COMMANDS.len() + acl_probe
    );
    for (name, arity, flags, args) in COMMANDS {
        let name = format!("vstate.{name}");
        let info = run!(c, "COMMAND INFO", name);
        assert_eq!(info[0][1].int(), arity);
        let declared: Vec<_> =
            info[0][2].items().iter().map(Reply::text).filter(|flag| *flag != "module").collect();
        assert_eq!(declared.join(" "), flags);
        let specs = info[0][8].items().iter().filter(|spec| !spec.to_string().contains("not_key"));
        assert_eq!(specs.count(), 1, "one key spec");
        assert_eq!(run!(c, "COMMAND GETKEYS", name, args), "[k]");
    }
    assert_eq!(run!(c, "COMMAND GETKEYS VSTATE.MGET a b c"), "[a b c]");
    let txn = "VSTATE.TXN 3 a b c CAS ANY {} INDEX x ONCE 5";
    assert_eq!(run!(c, "COMMAND GETKEYS", txn), "[a b c]");
    assert_eq!(run!(c, "COMMAND GETKEYSANDFLAGS", txn)[2], "[c [+RW +access +update]]");
    let mwait = "VSTATE.MWAIT 2 a b 1 1 0 PICK /a";
    assert_eq!(run!(c, "COMMAND GETKEYSANDFLAGS", mwait), "[[a [+RO +access]] [b [+RO +access]]]");
    for numkeys in ["0", "-1", "9", "x", "2000000000", "4294967297"] {
        run!(c, "COMMAND GETKEYS VSTATE.TXN", numkeys, "a DEL ANY")
            .assert_error("ERR Invalid arguments specified");
        run!(c, "COMMAND GETKEYS VSTATE.MWAIT", numkeys, "a 1 0")
            .assert_error("ERR Invalid arguments specified");
    }
}

/// An argument as redis-cli hints it, but with its compound parts left as their names.
fn syntax(arg: &Reply) -> String {
    let (name, kind) = (arg.field("name").unwrap().text(), arg.field("type").unwrap().text());
    let flags = arg.field("flags").map(Reply::to_string).unwrap_or_default();
    let text = match kind {
        "pure-token" => arg.field("token").unwrap().to_string(),
        "oneof" if name == "condition" => parts(arg).join(" | "),
        "block" if name == "expiration" => parts(arg).join(" "),
        "block" | "string" if name == "source" || name == "base" => {
            format!("{} {name}", arg.field("token").unwrap())
        }
        _ => name.to_owned(),
    };
    match (flags.contains("optional"), flags.contains("multiple")) {
        (true, true) => format!("[{text}]..."),
        (true, _) => format!("[{text}]"),
        (_, true) => format!("{text} [{text} ...]"),
        _ => text,
    }
}

fn parts(arg: &Reply) -> Vec<String> {
    arg.field("arguments").unwrap().items().iter().map(syntax).collect()
}

#[test]
fn command_docs_have_every_keyword_of_a_command() {
    let server = Server::start();
    let edits = "PUT DEFAULT MIN MAX APPEND INCR REMOVE OPTIONAL FOR OR";
    let (reads, writes) = ("IF NOT PICK FIRST COUNT", "WAS IFCHANGED IFNEW");
    for (names, has, lacks) in [
        ("edit txn", format!("{reads} {writes} {edits}"), String::new()),
        ("cas patch", format!("{reads} {writes}"), edits.to_owned()),
        ("del", format!("{reads} WAS"), "IFCHANGED IFNEW".to_owned()),
        ("check renew wait mwait", reads.to_owned(), writes.to_owned()),
    ] {
        for name in names.split(' ') {
            let docs = run!(server.client(), "COMMAND DOCS", format!("vstate.{name}")).to_string();
            let words: Vec<_> = docs.split([' ', '[', ']']).collect();
            let is_token = |word| words.windows(2).any(|pair| pair == ["token", word]);
            assert!(has.split(' ').all(is_token), "{name}: {docs}");
            assert!(!lacks.split_whitespace().any(is_token), "{name}: {docs}");
        }
    }
}

#[test]
fn command_docs_give_the_syntax_of_the_reference() {
    let server = Server::start();
    let reference = ["commands", "feeds", "members", "stored-form", "transactions", "waiting"]
        .map(|page| std::fs::read_to_string(project_path(&format!("docs/{page}.md"))).unwrap())
        .concat();
    for (name, ..) in COMMANDS {
        let docs = &run!(server.client(), "COMMAND DOCS", format!("vstate.{name}"))[1];
        for field in ["summary", "complexity", "since"] {
            assert!(!docs.field(field).unwrap().text().is_empty());
        }
        let line = format!("\nVSTATE.{} {}\n", name.to_uppercase(), parts(docs).join(" "));
        assert!(reference.contains(&line), "the reference lacks{line}");
    }
}
