//! Which paths are accepted, what they match, and what is said of the others.

use crate::ways::Ways;
use testkit::{run, words};

const DOC: &str = r#"{"b":{"z":1,"y":[2],"x":3},"a":[10,11,12,13],"é 😀":4,"q'\"\\/":5,"0":6,"":7,"_é1":8,"NOW":9}"#;
const RECORDS: &str = r#"{"t":[{"id":1,"s":"a","n":null,"o":{"k":[1,2]}},{"id":2,"s":"b","on":true},{"id":3,"s":"\u0063","on":false},{"id":"4"},5]}"#;

#[track_caller]
fn assert_matches(stored: &str, cases: &[(&str, &str)]) {
    let mut ways = Ways::start();
    for (path, expected) in cases {
        assert_eq!(ways.picks(stored, words!("PICK", path.as_bytes())), *expected, "{path}");
    }
}

#[test]
fn names_indexes_wildcards_and_slices_match_in_stored_order() {
    assert_matches(
        DOC,
        &[
            ("$.b.x", "[3]"),
            (r#"$['b']["y"][0]"#, "[2]"),
            ("$ .b\t[ 'y' ]\r\n[ -1 ]", "[2]"),
            ("$['é 😀']", "[4]"),
            (r"$['\u00E9\u0020\ud83d\uDE00']", "[4]"),
            (r#"$['q\'"\\\/']"#, "[5]"),
            (r#"$["q'\"\\/"]"#, "[5]"),
            ("$['0']", "[6]"),
            ("$['']", "[7]"),
            ("$._é1", "[8]"),
            ("$.NOW", "[9]"),
            // Unlike in a pointer, a name never finds an element, nor an index a member.
            ("$.a['0']", "[]"),
            ("$[0]", "[]"),
            ("$.a[3]", "[13]"),
            ("$.a[4]", "[]"),
            ("$.a[-4]", "[10]"),
            ("$.a[-5]", "[]"),
            ("$.a[9007199254740991]", "[]"),
            ("$.a[-9007199254740991]", "[]"),
            ("$.b.*", "[1,[2],3]"),
            ("$.b[*][*]", "[2]"),
            ("$.*.x", "[3]"),
            ("$.b.x.*", "[]"),
            ("$.a[:]", "[10,11,12,13]"),
            ("$.a[::]", "[10,11,12,13]"),
            ("$.a[1:3]", "[11,12]"),
            ("$.a[ 1 : 3 : 1 ]", "[11,12]"),
            ("$.a[-3:-1]", "[11,12]"),
            ("$.a[-3:2]", "[11]"),
            ("$.a[:-3]", "[10]"),
            ("$.a[:-99]", "[]"),
            ("$.a[-99:99]", "[10,11,12,13]"),
            ("$.a[3:1]", "[]"),
            ("$.a[:0]", "[]"),
            ("$.b[:]", "[]"),
        ],
    );
}

#[test]
fn filters_mean_what_the_rfc_says() {
    assert_matches(
        RECORDS,
        &[
            ("$.t[?@.id==2].s", r#"["b"]"#),
            ("$.t[? ( @ .id == 2.0 ) ].s", r#"["b"]"#),
            ("$.t[?2>@.id].id", "[1]"),
            ("$.t[?2<=@['id']].id", "[2,3]"),
            ("$.t[?@.id>-0].id", "[1,2,3]"),
            ("$.t[?@.id!=2].id", r#"[1,3,"4"]"#),
            ("$.t[?@.id>='4'].id", r#"["4"]"#),
            (r#"$.t[?@.s=="c"].id"#, "[3]"),
            (r"$.t[?@.s<'\u0063'].id", "[1,2]"),
            ("$.t[?@==5]", "[5]"),
            ("$.t[?@.o.k[-1]==2].id", "[1]"),
            ("$.t[?@.o.k[2]].id", "[]"),
            // A value exists even if it is false or null, and what is missing isn't null.
            ("$.t[?@.on].id", "[2,3]"),
            ("$.t[?@.n].id", "[1]"),
            ("$.t[?!@.s]", r#"[{"id":"4"},5]"#),
            ("$.t[?@.n==null].id", "[1]"),
            ("$.t[?@.n!=null].id", r#"[2,3,"4"]"#),
            // `<=` is `<` or `==`, also for values that have no order.
            ("$.t[?@.n<=null].id", "[1]"),
            ("$.t[?@.on>=false].id", "[3]"),
            ("$.t[?@.on>false].id", "[]"),
            ("$.t[?@.o==1].id", "[]"),
            ("$.t[?@.id==1||@.id==2&&@.s=='c'].id", "[1]"),
            ("$.t[?(@.id==1||@.id==2)&&@.s=='b'].id", "[2]"),
            ("$.t[?!(@.id<3)&&!(!@.s)].id", "[3]"),
            ("$.t[1][?@=='b'||@==true]", r#"["b",true]"#),
            ("$.t[?@.id==1].o.k[?@>1]", "[2]"),
            ("$[?@[4]==5][4]", "[5]"),
            ("$.t[4][?@]", "[]"),
        ],
    );
}

#[test]
fn a_filter_counts_an_index_from_either_end() {
    assert_matches(
        r#"{"a":[[1,null],[null,1],[1],[],{"-1":1},1]}"#,
        &[
            ("$.a[?@[-1]==1]", "[[null,1],[1]]"),
            ("$.a[?@[-2]==1]", "[[1,null]]"),
            ("$.a[?@[-1]!=null]", r#"[[null,1],[1],[],{"-1":1},1]"#),
            ("$.a[?@[0]>=1&&@[-1]<=1]", "[[1]]"),
        ],
    );
}

#[test]
fn numbers_in_a_filter_compare_exactly() {
    assert_matches(
        r#"{"a":[9007199254740992,9007199254740993,924350378579310534,924350378579310535,1e2,0.1,0.10000000000000001,-0.0]}"#,
        &[
            ("$.a[?@==9007199254740993]", "[9007199254740993]"),
            ("$.a[?@==9.007199254740992E+15]", "[9007199254740992]"),
            ("$.a[?@>924350378579310534]", "[924350378579310535]"),
            ("$.a[?@==100.00]", "[1e2]"),
            ("$.a[?@>0.1&&@<1]", "[0.10000000000000001]"),
            ("$.a[?@==0]", "[-0.0]"),
            ("$.a[?@>1e399]", "[]"),
        ],
    );
}

/// The error, which must be the same wherever the path stands, and never quote it.
#[track_caller]
fn rejection(ways: &mut Ways, path: &[u8]) -> String {
    let error = ways.error(DOC, words!("CHECK 5 PICK", path));
    assert!(error.starts_with("ERR ") && !error.contains("secret"), "{error}");
    let places = [
        words!("VSTATE.GET none PICK COUNT", path),
        words!("VSTATE.DEL k 6 IF NOT", path, "ABSENT"),
        words!("VSTATE.DEL k 5 WAS FIRST", path),
        words!("VSTATE.EDIT k 5 REMOVE", path, "PUT /new 1"),
        words!("VSTATE.EDIT k 5 MAX OPTIONAL", path, 1),
        words!("VSTATE.WAIT k 5 1 IF", path, "ABSENT"),
        words!("VSTATE.MWAIT 1 k 5 1 PICK", path),
        words!("VSTATE.TXN 2 k feed DEL 5 LOG PICK", path),
    ];
    ways.c.pipeline(&places).iter().for_each(|reply| reply.assert_error(&error));
    assert_eq!(run!(ways.c, "VSTATE.CHECK k 5"), "[OK 5]");
    error
}

#[test]
fn each_feature_that_is_left_out_is_named() {
    let features: [(&str, &[&str]); 9] = [
        ("..", &["$..secret", "$.a..*", "$..[0]", "$.a[?@..secret]"]),
        ("selector", &["$.a[0,1]", "$['secret','b']", "$.a[?@==1,?@==2]", "$.a[?@[0,1]]"]),
        ("step", &["$.a[::2]", "$.a[3:0:-1]", "$.a[::0]"]),
        ("function", &["$.a[?length(@)>1]", "$.a[?match(@,'secret')]", "$.a[?1==count(@.*)]"]),
        ("$", &["$.a[?$.secret]", "$.a[?$.b.x==3]", "$.a[?!$]"]),
        ("filter", &["$.a[?@[?@[?@==1]]]", "$.a[?@.secret[?@][?@]]"]),
        ("literal", &["$.a[?@.a==@.secret]", "$.a[?1==1]", "$.a[?'secret'<1]"]),
        ("names and indexes", &["$.a[?@.*]", "$.a[?@[1:]]"]),
        ("$", &["$"]),
    ];
    let mut ways = Ways::start();
    let mut said: Vec<Vec<String>> = Vec::new();
    for (name, paths) in features {
        let mut errors = Vec::new();
        for path in paths {
            let error = rejection(&mut ways, path.as_bytes()).replace(char::is_numeric, "");
            assert!(error.contains(name), "{path}: {error}");
            assert!(!said.concat().contains(&error), "{path} has another's message: {error}");
            errors.push(error);
        }
        said.push(errors);
    }
}

#[test]
fn what_the_rfc_forbids_is_an_error_at_the_fault() {
    // The token at fault stands between « and ».
    let cases = [
        "$.a.«»",
        "$.a« »",
        "$.a.« »b",
        "$.a.«1»",
        "$.a«-»b",
        "$.a«$»",
        "$.a.«[»0]",
        "$.a«]»",
        "$.a[«»",
        "$.a[«]»",
        "$.a[0«»",
        "$.a[0« 1»]",
        "$.a[«01»]",
        "$.a[«-0»]",
        "$.a[«+»1]",
        "$.a[«1.0»]",
        "$.a[«9007199254740992»]",
        "$.a[«-9007199254740992»:]",
        "$.a[1:2:1«:»]",
        "$.a[«secret»]",
        "$.a['secret]«»",
        r"$.a['«\x»']",
        r#"$.a['«\"»']"#,
        r#"$.a["«\'»"]"#,
        r"$.a['«\u12'»]",
        r"$.a['«\ud800'»]",
        r"$.a['«\udc00»']",
        "$.a['«\n»']",
        "$.a[?«]»",
        "$.a[?«1]»",
        "$.a[?«true]»",
        "$.a[?@.b«=1»]",
        "$.a[?@.b«===»1]",
        "$.a[?@.b==«]»",
        "$.a[?@.b==«secret]»",
        "$.a[?@.b==«True]»",
        "$.a[?@.b==«now]»",
        "$.a[?@.b==«NOW+]»",
        "$.a[?@.b==«NOW+1.5»]",
        "$.a[?@.b==«01»]",
        "$.a[?@.b==«1.]»",
        "$.a[?@.b==«1e]»",
        "$.a[?@.b==«.5»]",
        "$.a[?@.b==«[»1]]",
        "$.a[?@.b==«{»}]",
        "$.a[?@.b==1«==»1]",
        "$.a[?@.b«&@»]",
        "$.a[?@.b&&«]»",
        "$.a[?«!!»@.b]",
        "$.a[?«!@.b==»1]",
        "$.a[?(@.b«]»",
        "$.a[?@.b«)»]",
        "$.a[?(@.b)«==»1]",
    ];
    let mut ways = Ways::start();
    for case in cases {
        // A long name first, so that no other number in the message is taken for the position.
        let case = case.replacen("$.a", &format!("$.{}", "a".repeat(200)), 1);
        let (start, end) = (case.find('«').unwrap(), case.find('»').unwrap() - '«'.len_utf8());
        let error = rejection(&mut ways, case.replace(['«', '»'], "").as_bytes());
        let mut numbers = error.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse::<usize>);
        let at_fault = |position| (start + 1..=end.max(start + 1)).contains(&position);
        assert!(numbers.any(at_fault), "{}: {error}", &case[201..]);
    }
    assert!(rejection(&mut ways, b"$['\xff']").contains("UTF-8"));
}

#[test]
fn a_keyword_in_the_wrong_place_is_a_syntax_error() {
    let mut ways = Ways::start();
    for step in [
        "CHECK 5 PICK FIRST /a",
        "CHECK 5 PICK COUNT /a",
        "CHECK 5 PICK FIRST",
        "CHECK 5 PICK OPTIONAL $.a[*]",
        "CHECK 5 PICK FIRST COUNT $.a[*]",
        "CHECK 5 PICK NOT $.a[*]",
        "CHECK 5 PICK a[*]",
        "CHECK 5 IF COUNT /a EQ 1",
        "CHECK 5 IF NOT NOT /a PRESENT",
        "CHECK 5 IF FIRST NOT $.a[*] PRESENT",
        "CHECK 5 IF $.a[*]",
        "EDIT 5 PUT COUNT $.a[*] 1",
        "EDIT 5 PUT OPTIONAL /a 1",
        "EDIT 5 REMOVE FIRST /a",
        "EDIT 5 PUT FIRST OPTIONAL $.a[*] 1",
        "EDIT 5 DEFAULT $.a[*]",
    ] {
        let error = ways.error(DOC, step);
        assert!(error.starts_with("ERR syntax error"), "{step}: {error}");
    }
    run!(ways.c, r#"VSTATE.TXN 2 k n CAS ANY {"a":0} COUNT f INTO $.a"#)
        .assert_error("ERR syntax error: expected a JSON Pointer after INTO");
}

#[test]
fn keywords_ignore_letter_case_and_options_come_in_any_order() {
    let mut options = [
        "was first $.a[*]",
        "If Not Count $.a[*] eq 9",
        "min optional $.a[*] 11",
        "Default /c 1",
        "mAx /d 2",
        "ifchanged",
        "ifnew",
        "ex 900",
    ];
    let mut ways = Ways::start();
    for _ in 0..options.len() {
        options.rotate_left(1);
        let effect = ways.play(r#"{"a":[10,12],"d":0}"#, words!("EDIT 5", options.join(" ")));
        assert_eq!(effect.reply, "[OK new [[10]]]", "{options:?}");
        assert_eq!(effect.payload, r#"{"a":[10,11],"d":2,"c":1}"#);
    }
}
