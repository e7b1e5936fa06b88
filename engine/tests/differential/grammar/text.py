"""Functions of text, and casts to it."""

from grammar.arithmetic import small_integer, tame
from grammar.scope import Scope, scalar
from sqltypes import BOOL, TEXT, Family, integer
from tree import Node, expression


@scalar(6, Family.TEXT)
def text_function(scope: Scope, family: Family) -> Node:
    template = scope.pick(
        "upper({0})",
        "lower({0})",
        "trim({0})",
        "ltrim({0}, 'a')",
        "rtrim({0})",
        "reverse({0})",
        "md5({0})",
        "repeat({0}, 2)",
        "replace({0}, 'a', 'é')",
        "translate({0}, 'ab', 'x')",
        "lpad({0}, 3, '*')",
        "right(lpad({0}, 1100, '*'), 5)",
        "rpad({0}, 14, 'é-')",
        "split_part({0}, 'b', 1)",
        "regexp_extract({0}, '[a-c]+')",
        "regexp_extract({0}, '(a)?(.)', 2)",
        "(('[1, [' || len({0}) || ']]') ->> '$[1][0]')",
        "CAST(json_extract('[[1, ' || len({0}) || ']]', 0) AS VARCHAR)",
        "regexp_replace({0}, '[a-c]', '_', 'g')",
    )
    return expression(TEXT, template, scope.value(family))


@scalar(3, Family.TEXT)
def substring(scope: Scope, family: Family) -> Node:
    start = scope.pick(1, 2, 3)
    template = scope.pick("left({0}, {1})", "right({0}, {1})", f"substr({{0}}, {start}, abs({{1}}))")
    return expression(TEXT, template, scope.value(family), small_integer(scope))


@scalar(4, Family.TEXT)
def concatenation(scope: Scope, family: Family) -> Node:
    template = scope.pick("({0} || {1})", "({0} || {1})", "concat({0}, {1})", "concat_ws('-', {0}, {1})")
    return expression(TEXT, template, scope.value(family), scope.operand(family))


@scalar(3, Family.TEXT)
def cast_to_text(scope: Scope, family: Family) -> Node | None:
    value = scope.value()
    if value.family is Family.DECIMAL:
        return expression(TEXT, "CAST(CAST({0} AS DECIMAL(12,2)) AS VARCHAR)", tame(value))
    if value.family in (Family.INT, Family.BOOL) or (value.family is Family.DATE and value.type.listed):
        return expression(TEXT, "CAST({0} AS VARCHAR)", value)
    return None


@scalar(2, Family.INT)
def text_measure(scope: Scope, family: Family) -> Node:
    template = scope.pick("length({0})", "length({0})", "strpos({0}, 'b')", "ascii({0})")
    return expression(integer(200_000, 32), template, scope.value(Family.TEXT))


@scalar(3, Family.BOOL)
def text_match(scope: Scope, family: Family) -> Node:
    value = scope.value(Family.TEXT)
    if scope.chance(0.3):
        function = scope.pick("starts_with", "ends_with", "contains")
        return expression(BOOL, f"{function}({{0}}, {{1}})", value, scope.operand(Family.TEXT))
    if scope.chance(0.15):
        return expression(BOOL, f"({{0}} SIMILAR TO '{scope.pick('a.*', '(a|b)+', '[a-z]*', '.+b')}')", value)
    if scope.chance(0.15):
        return expression(BOOL, f"regexp_matches({{0}}, '{scope.pick('^a.?$', '[b-e]+ ', '(a|b)c')}')", value)
    operator = scope.pick("LIKE", "LIKE", "NOT LIKE", "ILIKE", "NOT ILIKE")
    pattern = scope.pick("a%", "%b", "%a%", "_", "%", "", "a_", "a_%", "é%", "ab", "k1%", "more than twelve%")
    return expression(BOOL, f"({{0}} {operator} '{pattern}')", value)
