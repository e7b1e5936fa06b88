"""What the adapter does in its own way."""

import pytest
from dbt.tests.util import run_dbt, run_dbt_and_capture, write_file


def build(project, sql, *options, expect_pass=True):
    write_file(sql, project.project_root, "models", "m.sql")
    return run_dbt_and_capture(["run", *options], expect_pass=expect_pass)[1]


def rows(project, sql="FROM {schema}.m ORDER BY ALL"):
    return project.run_sql(sql, fetch="all")


class Project:
    @pytest.fixture(scope="class")
    def models(self):
        return {"m.sql": "select 1"}


class TestKinds(Project):
    def test_a_model_changes_its_kind_and_query_and_survives_a_failure(self, project):
        kinds = ["view", "materialized_view", "materialized_view", "incremental", "materialized_view", "table", "view"]
        for number, kind in enumerate(kinds):
            config = f"{{{{ config(materialized='{kind}') }}}}"
            build(project, f"{config} select {number} as n -- a comment")
            assert rows(project) == [(number,)]
        build(project, "{{ config(materialized='table') }} select error('no') as n", expect_pass=False)
        assert rows(project) == [(len(kinds) - 1,)]


class TestRefresh(Project):
    def test_an_unchanged_materialized_view_is_refreshed(self, project):
        project.run_sql("CREATE TABLE {schema}.t AS FROM range(100)")
        for changed in (100, 1):
            log = build(project, "{{ config(materialized='materialized_view') }} from {{ target.schema }}.t", "--debug")
            assert ("refresh materialized view" in log) == (changed == 1)
            project.run_sql("INSERT INTO {schema}.t VALUES (-1)")
        assert len(rows(project)) == 101


class TestApply(Project):
    def test_snapshots_come_late_and_outlive_a_full_refresh(self, project):
        def load(day, city, *options, more="", **outcome):
            config = f"materialized='apply', unique_key=['id'], meta={{'as_of': \"date '2024-03-0{day}'\"}}{more}"
            return build(project, f"{{{{ config({config}) }}}} select 1 as id, '{city}' as city", *options, **outcome)

        versions = "SELECT city, day(valid_from) FROM {schema}.m ORDER BY 2"
        load(1, "Bergen")
        load(3, "Riga", "--full-refresh")
        load(2, "Oslo")
        assert rows(project, versions) == [("Bergen", 1), ("Oslo", 2), ("Riga", 3)]
        assert "two different rows" in load(2, "Rome", more=", full_refresh=false", expect_pass=False)
        assert "delete_when needs sequence_by" in load(2, "Rome", more=", delete_when='true'", expect_pass=False)


class TestContract:
    @pytest.fixture(scope="class")
    def models(self):
        columns = "[{name: n, data_type: bigint, constraints: [{type: primary_key}]}]"
        config = "{materialized: table, contract: {enforced: true}}"
        return {"m.sql": "select 1 as n", "m.yml": f"models: [{{name: m, config: {config}, columns: {columns}}}]"}

    def test_constraints_are_enforced(self, project):
        run_dbt(["run"])
        assert "PRIMARY KEY" in build(project, "select 2 as n union all select 2", expect_pass=False)
        assert "data type mismatch" in build(project, "select 'a' as n", expect_pass=False)
        assert rows(project) == [(1,)]
