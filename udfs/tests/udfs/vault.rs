use crate::support::{Db, STRING_LAYOUTS};

#[test]
fn hashes_are_those_of_diepvries() {
    let db = Db::new();
    for (kind, arguments, text, hash) in [
        ("key", "'C1'", "C1", "1a2ddc2db4693cfd16d534cde5572cc1"),
        ("key", "NULL", "dv_unknown", "190850ec5b223beb8fa3ecd3bb078b0b"),
        ("key", "''", "", "d41d8cd98f00b204e9800998ecf8427e"),
        ("key", "('C1', 'O7'), NULL", "C1|~~|O7|~~|", "7ffcb42f3d445dbdef7d62aeb14c62a1"),
        ("diff", "'C1', 'Oslo'", "C1|~~|Oslo", "5ad71e37a501a4529d4bda5f85a3aefb"),
        ("diff", "'C1', 'Oslo', NULL, ''", "C1|~~|Oslo", "5ad71e37a501a4529d4bda5f85a3aefb"),
        ("diff", "'C1', NULL, 'Oslo'", "C1|~~||~~|Oslo", "bdd9ce69f3cf7cc9eb41ba1d845c830f"),
        ("diff", "'C1', NULL", "C1", "1a2ddc2db4693cfd16d534cde5572cc1"),
        ("diff", "'C1', 'Zürich'", "C1|~~|Zürich", "fa9c7f2fce8dfc45f2fd0f2f21d9c141"),
        (
            "diff",
            "'C1', CAST(1.5 AS DECIMAL(5,2)), true, DATE '2024-02-29'",
            "C1|~~|1.50|~~|true|~~|2024-02-29",
            "f1c8d4e48ff3d2cd614dc0f9138347ad",
        ),
        (
            "diff",
            "'C1', TIMESTAMP '2024-03-01 08:30:00.25'",
            "C1|~~|2024-03-01 08:30:00.250000000",
            "1e7f05de3dcd3414916e6382d84542e2",
        ),
    ] {
        assert_eq!(
            db.select(&format!("dv_hash{kind}_text({arguments}), dv_hash{kind}({arguments})")),
            format!("{text} | {hash}")
        );
    }
}

#[test]
fn each_type_has_one_text() {
    let db = Db::new();
    let text = |value: &str| db.select(&format!("dv_hashkey_text({value})"));
    for (value, expected) in [
        ("TIME '08:30:00.25'", "08:30:00.250000000"),
        ("CAST(-0.5 AS DECIMAL(8,4))", "-0.5000"),
        ("CAST('-0.0' AS DOUBLE)", "0"),
        ("CAST(0.1 AS REAL)", "0.1"),
        ("CAST(-7 AS TINYINT)", "-7"),
        ("X'00ab'", "00AB"),
        ("arrow_cast(-1, 'Timestamp(Millisecond, None)')", "1969-12-31 23:59:59.999000000"),
        ("'k', ['a,\"', NULL], {'n': 1, 'gone': NULL}", r#"k|~~|["a,\"",null]|~~|{"n":"1"}"#),
    ] {
        assert_eq!(text(value), expected);
    }
    for layout in STRING_LAYOUTS {
        assert_eq!(text(&format!("arrow_cast('ö', '{layout}'), arrow_cast(NULL, '{layout}')")), "ö|~~|");
    }
    for (unit, ticks) in
        [("Second", ""), ("Millisecond", "000"), ("Microsecond", "000000"), ("Nanosecond", "000000000")]
    {
        for (zone, offset) in
            [("None", ""), ("Some(\"+01:00\")", " +0000"), ("Some(\"America/New_York\")", " +0000")]
        {
            let moment = format!("arrow_cast(1709281800{ticks}, 'Timestamp({unit}, {zone})')");
            assert_eq!(text(&moment), format!("2024-03-01 08:30:00.000000000{offset}"));
        }
    }
}

const POINT: &str = "010100000000000000000024400000000000804D40";

#[test]
fn a_shape_has_one_spelling() {
    let db = Db::new();
    let spelling = |shape: &str| db.select(&format!("to_geography({shape})"));
    for point in [
        "'SRID=4326;point(1e1 59.00) '",
        &format!("X'{POINT}'"),
        &format!("'{POINT}'"),
        "X'00000000014024000000000000404D800000000000'",
    ] {
        assert_eq!(spelling(point), "POINT(10 59)");
    }
    assert_eq!(spelling("'multipoint (-0 -0.5, 3 4)'"), "MULTIPOINT((0 -0.5),(3 4))");
    assert_eq!(spelling("'polygon empty'"), "POLYGON EMPTY");
    assert_eq!(spelling("NULL"), "NULL");
}

#[test]
fn what_is_no_shape_is_refused() {
    let db = Db::new();
    let deep_text = format!("'{}'", "GEOMETRYCOLLECTION(".repeat(100_000));
    let deep_bytes = format!("X'{}'", "010700000001000000".repeat(100_000));
    let cut = format!("X'{}'", &POINT[..30]);
    let long = format!("X'{POINT}00'");
    for shape in [
        "''",
        "'Oslo'",
        "'POINT(1)'",
        "'POINT(1 2) x'",
        "'POINT EMPTY x'",
        "'POINT Z(1 2 3)'",
        "X'0102000000FFFFFFFF'",
        &cut,
        &long,
        &deep_text,
        &deep_bytes,
    ] {
        let error = db.query(&format!("SELECT to_geography({shape})")).unwrap_err().to_string();
        assert!(error.contains("is no geography"), "{error}");
    }
}
