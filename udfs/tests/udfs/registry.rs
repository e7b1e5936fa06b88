use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::SessionContext;

use crate::support::Db;

const FUNCTIONS: [&str; 21] = [
    "coalesce",
    "day",
    "dv_hashdiff",
    "dv_hashdiff_text",
    "dv_hashkey",
    "dv_hashkey_text",
    "error",
    "fingerprint",
    "ifnull",
    "list",
    "list_first_difference",
    "list_sort_asc_null_last",
    "max_by",
    "min_by",
    "month",
    "nvl",
    "quarter",
    "round_div",
    "surrogate_key_int64",
    "to_geography",
    "year",
];

/// Needs a function, the planner and each rule.
const USES_EVERYTHING: &str = "(max_by(list(n, 'a'), n) OVER (ORDER BY n))[1], surrogate_key_int64() OVER ()
    FROM (VALUES (4), (5)) AS t (n) WHERE row_number() OVER (ORDER BY n) = 2";

#[test]
fn every_function_has_a_manual_whose_example_is_true() {
    let db = Db::new();
    let state = db.ctx.state();
    for name in FUNCTIONS {
        let manual = match state.scalar_functions().get(name) {
            Some(scalar) => scalar.documentation(),
            None => state.aggregate_functions()[name].documentation(),
        };
        let example = manual.unwrap().sql_example.as_deref().unwrap();
        let example = example.strip_prefix("```sql\n> ").unwrap().strip_suffix("\n```").unwrap();
        let (query, result) = example.split_once(";\n").unwrap();
        assert_eq!(db.rows(query).join("\n"), result, "{name}");
    }
}

#[test]
fn registering_keeps_the_context_and_can_be_repeated() {
    let db = Db::over(SessionContext::new());
    db.run("CREATE TABLE earlier AS VALUES (7)");
    let id = db.ctx.state().session_id().to_owned();
    let extensions = || (db.ctx.state().analyzer().rules.len(), db.ctx.state().expr_planners().len());

    tpcdi_udfs::register_all(&db.ctx).unwrap();
    let once = extensions();
    tpcdi_udfs::register_all(&db.ctx).unwrap();

    assert_eq!(extensions(), once);
    assert_eq!(db.ctx.state().session_id(), id);
    assert_eq!(db.select("* FROM earlier"), "7");
    assert_eq!(db.select(USES_EVERYTHING), "5 | 0");
}

#[test]
fn installing_on_a_builder_equals_registering() {
    let builder = tpcdi_udfs::install(tpcdi_udfs::install(SessionStateBuilder::new_with_default_features()));
    let db = Db::over(SessionContext::new_with_state(builder.build()));
    assert_eq!(db.ctx.state().analyzer().rules.len(), Db::new().ctx.state().analyzer().rules.len());
    assert_eq!(db.select(USES_EVERYTHING), "5 | 0");
}
