//! Files beyond the stated limits, and XML that asks for more than it holds.

use libtest_mimic::Trial;

use crate::readers::read;
use crate::trials;

pub fn trials() -> Vec<Trial> {
    trials![
        a_long_field_is_read_and_one_beyond_the_limit_is_refused,
        too_many_columns_are_refused,
        deep_xml_is_refused,
        a_type_too_deep_for_a_manifest_is_not_committed,
        declared_entities_are_never_expanded,
        xml_and_json_come_in_other_encodings_and_compressed,
    ]
}

const XML: &str = "FROM read_xml($path, record => 'r', columns => 'v VARCHAR PATH .')";

#[track_caller]
fn assert_refused(content: impl AsRef<[u8]>, sql: &str, why: &str) {
    let error = read(content, 1, sql).unwrap_err().to_string();
    assert!(error.contains(why), "{error}");
}

fn a_long_field_is_read_and_one_beyond_the_limit_is_refused() {
    let sql = "SELECT length(b) FROM read_csv($path)";
    let long = |mebibytes: usize| "x".repeat(mebibytes << 20);
    assert_eq!(read(format!("a,b\n1,\"{}\"\n", long(10)), 2, sql).unwrap(), [["10485760"]]);
    assert_refused(
        format!("a,b\n1,\"{}\"\n", long(130)),
        sql,
        "line 2: the record is longer than the limit of 64 MiB",
    );
    assert_refused(
        format!("<all>\n<r>{}</r></all>", long(65)),
        XML,
        "line 2: the record is longer than the limit of 64 MiB",
    );
}

fn too_many_columns_are_refused() {
    let wide = |columns: usize| {
        (0..columns).map(|n| format!("c{n}")).collect::<Vec<_>>().join(",")
            + "\n"
            + &vec!["1"; columns].join(",")
    };
    assert_eq!(read(wide(10_000), 1, "SELECT c9999 FROM read_csv($path)").unwrap(), [["1"]]);
    assert_refused(wide(10_001), "FROM read_csv($path)", "line 1: there are more than 10000 columns");
}

fn deep_xml_is_refused() {
    let nested = |depth: usize| format!("{}<r>x</r>{}", "<a>".repeat(depth), "</a>".repeat(depth));
    assert_eq!(read(nested(999), 1, XML).unwrap(), [["x"]]);
    assert_refused(nested(100_000), XML, "nested deeper than the limit of 1000");
}

fn declared_entities_are_never_expanded() {
    let secret = tempfile::NamedTempFile::new().unwrap();
    let external = format!("<!ENTITY e SYSTEM 'file://{}'>", secret.path().display());
    for entities in [&external, "<!ENTITY e '&e;&e;'>", "<!ENTITY d 'x'><!ENTITY e '&d;&d;'>"] {
        let document = |record: &str| format!("<!DOCTYPE all [{entities}]><all>{record}</all>");
        assert_refused(document("<r>&e;</r>"), XML, "the entity &e; is not predefined");
        assert_refused(document("<r a='&e;'/>"), &XML.replace("PATH .", "PATH @a"), "attribute a");
        assert_eq!(read(document("<r>&lt;&#233;</r>"), 1, XML).unwrap(), [["<é"]]);
    }
}

fn xml_and_json_come_in_other_encodings_and_compressed() {
    let latin = b"<?xml version='1.0' encoding='ISO-8859-1'?><all><r>K\xF6ln</r></all>";
    assert_eq!(read(crate::saved_files::gzip(latin), 1, XML).unwrap(), [["Köln"]]);
    assert_refused(b"<all>\n<r>K\xF6ln</r></all>", XML, "line 2: the text is not valid UTF-8");
    let utf16 =
        |text: &str| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(
        read(utf16("<?xml version='1.0' encoding='UTF-16'?><r>Köln</r>"), 1, XML).unwrap(),
        [["Köln"]]
    );
    assert_eq!(read(utf16(r#"{"v": "Köln"}"#), 1, "FROM read_json($path)").unwrap(), [["Köln"]]);
    assert_refused(&utf16("a\nb")[..7], "FROM read_csv($path)", "line 2: the text is not valid UTF-16LE");
}

fn a_type_too_deep_for_a_manifest_is_not_committed() {
    let folder = tempfile::tempdir().unwrap();
    let load = |depth: usize| {
        let path = folder.path().join("deep.json");
        std::fs::write(&path, format!("{}1{}", r#"{"n":"#.repeat(depth), "}".repeat(depth))).unwrap();
        let connection = tpcdi_engine::Database::open(folder.path().join("db")).unwrap().connect();
        connection.execute(&format!("CREATE TABLE t{depth} AS FROM '{}'", path.display()))
    };
    assert!(load(45).unwrap_err().to_string().contains("nested too deeply to be stored"));
    assert_eq!(load(36).unwrap(), 1);
    assert_eq!(load(2).unwrap(), 1);
}
