"""The benchmark, the command, the examples of the guide, and dbt on the example project."""

import json
import re
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

import tpcdi

PACKAGE = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(name, *words):
    done = subprocess.run([Path(sys.executable).with_name(name), *words], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_function_reports_what_the_command_does():
    assert "rows OK" in command("tpcdi", "run", "--scale", "0.1", "--db", "one", "--json", "run.json")
    written = json.loads(Path("run.json").read_text())
    report = tpcdi.run(scale=0.1, db=Path("-other"))
    assert (report.keys(), report["audit"]) == (written.keys(), written["audit"])
    with pytest.raises(tpcdi.OperationalError, match="already holds a database"):
        tpcdi.run(scale=0.1, db="one")
    with pytest.raises(tpcdi.ProgrammingError, match="scale"):
        tpcdi.run(scale=-1)


def test_a_failed_audit_is_an_error():
    command("tpcdi", "pipeline", "--out", "mine")
    Path("mine/every_batch/TradeAlerts.sql").unlink()
    with pytest.raises(tpcdi.AuditError) as raised:
        tpcdi.run(scale=0.1, pipeline="mine")
    assert raised.value.report["pipeline"]["changed_files"] == ["every_batch/TradeAlerts.sql"]


def test_the_examples_of_the_guide_print_what_it_shows(capsys):
    page = (PACKAGE / "../../docs/guide/python.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```\n(?:```text\n(.*?)```)?", page, re.DOTALL)
    assert len(examples) > 4
    names = {}
    for code, shown in examples:
        exec(code, names)  # noqa: S102
        assert capsys.readouterr().out == shown


def test_the_example_project_builds_twice_and_takes_in_a_late_change(monkeypatch):
    shutil.copytree(PACKAGE / "example", "example")
    monkeypatch.chdir("example")
    totals = []
    for options in ([], ["--vars", "today: 2024-03-07"], ["--vars", "today: 2024-03-07", "--full-refresh"]):
        printed = command("dbt", "build", *options)
        assert "ERROR=0" in printed and "Deprecat" not in printed
        totals.append(dict(tpcdi.connect("shop").sql("FROM sales_by_city").fetchall()))
    late = {"Bergen": 20, "Oslo": Decimal("5.5"), "Riga": Decimal("8.25"), "Tromsø": 12}
    assert totals == [{"Bergen": Decimal("25.5"), "Riga": Decimal("7.25")}, late, late]
    closed = tpcdi.connect("shop").sql("SELECT id, total FROM order_history WHERE dbt_valid_to IS NOT NULL")
    assert closed.fetchall() == [(3, Decimal("7.25"))]
    command("dbt", "docs", "generate")
    assert (
        "valid_from" in json.loads(Path("target/catalog.json").read_text())["nodes"]["model.shop.customer"]["columns"]
    )


def test_dbt_widens_what_it_would_round_and_runs_hooks_outside_a_transaction():
    files = {
        "dbt_project.yml": "{name: p, profile: p}",
        "profiles.yml": "p: {target: dev, outputs: {dev: {type: tpcdi, path: db}}}",
        "models/shown.sql": "{{ config(post_hook=after_commit('select 1')) }} from {{ ref('feed') }}",
        "models/merged.sql": """{{ config(materialized='incremental', unique_key='id', pre_hook=before_begin('select 1')) }}
            from {{ ref('feed') }}""",
        "snapshots/kept.yml": """snapshots: [{name: kept, relation: "ref('feed')",
            config: {strategy: check, check_cols: all, unique_key: id, hard_deletes: new_record}}]""",
    }
    for line in ("1,1.5,2024-01-01", "2,2.345,2024-01-02 10:30:00"):
        for name, text in (files | {"seeds/feed.csv": f"id,amount,day\n{line}\n"}).items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text)
        command("dbt", "build")
    con = tpcdi.connect("db")
    for table in ("shown", "merged", "kept"):
        newest = con.sql(f"SELECT amount, extract(hour FROM day) FROM {table} WHERE id = 2")
        assert newest.fetchall() == [(Decimal("2.345"), 10)]
    assert con.sql("SELECT id FROM kept WHERE dbt_is_deleted = 'True'").fetchall() == [(1,)]
