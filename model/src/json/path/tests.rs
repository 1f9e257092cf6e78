//! What the parser takes, where it says that a fault is, and its limits.

use super::*;

fn parse(text: &str) -> Result<Path> {
    Path::parse(text.as_bytes(), Now(Some(1000)))
}

#[test]
fn the_selection_ends_at_the_last_segment_that_is_no_name() {
    let cases = [
        ("$.a['b/c']", 0, &["a", "b/c"][..]),
        ("$.a[0]", 2, &[]),
        ("$ [*] .a[?@.b] [ \"\\u00e9\\\"\" ].é_1", 3, &["é\"", "é_1"]),
        ("$[1:][:-1:1]['']", 2, &[""]),
    ];
    for (text, selectors, names) in cases {
        let path = parse(text).unwrap();
        assert_eq!(path.selection.map_or(0, |selection| selection.parts().0.len()), selectors);
        assert!(path.names.tokens().eq(names.iter().map(|name| name.as_bytes())), "{text}");
    }
}

#[test]
fn a_fault_has_its_position_in_characters() {
    let cases = [
        ("$a", 2),
        ("$.é.1", 5),
        ("$.a ", 4),
        ("$[01]", 3),
        ("$[-0]", 3),
        ("$[9007199254740992]", 3),
        ("$['a]", 6),
        ("$['\\\"']", 4),
        ("$[\"\\ud800\"]", 4),
        ("$['\n']", 4),
        ("$[?@.a=1]", 7),
        ("$[?@.a==queued]", 9),
        ("$[?@.a==01]", 10),
        ("$[?@.a==1.]", 11),
        ("$[?!@.a==1]", 8),
        ("$[?!!@.a]", 5),
        ("$[?true]", 8),
        ("$[?(@.a]", 8),
        ("$[?@<now]", 6),
        ("$[?@<NOW+]", 10),
    ];
    for (text, expected) in cases {
        let error = parse(text).unwrap_err();
        assert!(matches!(error, Error::PathSyntax(at, _) if at == expected), "{text}: {error}");
    }
}

#[test]
fn limits_hold_on_both_sides() {
    type Text = fn(usize) -> String;
    let cases: [(Text, usize); 6] = [
        (|n| format!("${}", "[0]".repeat(n)), 64),
        (|n| format!("$[?@{}]", ".a".repeat(n)), 64),
        (|n| format!("$[?{}@{}]", "!(".repeat(n), ")".repeat(n)), 64),
        (|n| format!("$[?@.a][?@{}]", "||@==1".repeat(n - 2)), 64),
        (|n| format!("$.{}", "a".repeat(n - 2)), 65536),
        (|n| format!("$[?@=={}]", "9".repeat(n)), 400),
    ];
    for (text, limit) in cases {
        assert!(parse(&text(limit)).is_ok(), "{:.40}", text(limit));
        assert!(parse(&text(limit + 1)).unwrap_err().to_string().contains("the limit is"));
    }
}
