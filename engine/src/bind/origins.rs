//! Follows the values of files through expressions, so that a guessed type changes none on its way.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{BinaryExpr, Cast, Expr, ExprSchemable, Operator, TryCast, cast};

use super::binder::Binder;
use super::scope::{Origin, Scope};
use crate::common::{Error, Result, fold_case, type_name};

/// Each gives its first argument, or some of its text.
const OF_FIRST: [&str; 15] = [
    "any_value",
    "btrim",
    "first_value",
    "lag",
    "last_value",
    "lead",
    "ltrim",
    "max",
    "max_by",
    "min",
    "min_by",
    "mode",
    "nth_value",
    "nullif",
    "rtrim",
];
const OF_ANY: [&str; 10] = [
    "array_agg",
    "coalesce",
    "concat",
    "concat_ws",
    "greatest",
    "least",
    "make_array",
    "named_struct",
    "nvl",
    "struct",
];

pub(super) fn not_as_written(what: &str, origin: &Origin) -> Error {
    Error::data(format!(
        "{what} would not get its values as they are written, since {0} is read as a number or date; read it as text, as in \
         (SELECT CAST({0} AS VARCHAR) AS {0} FROM ...) or with the option types of read_csv",
        origin.name
    ))
}

/// For a value that is one of two.
pub(super) fn either(one: Option<Origin>, other: Option<Origin>) -> Option<Origin> {
    let is_unchanged = [&one, &other].iter().all(|origin| origin.as_ref().is_some_and(|it| it.is_unchanged));
    let worse = if other.as_ref().is_some_and(|it| it.is_respelt) { other } else { one.or(other) };
    worse.map(|origin| Origin { is_unchanged, ..origin })
}

impl Binder<'_> {
    /// `kind` is the type that the reader gives. The same name may be text in another use of the file.
    pub(super) fn origin(&self, name: String, kind: &DataType) -> Option<Origin> {
        let is_respelt = self.findings.is_respelt(&name) && !kind.is_string();
        self.findings.is_guessed(&name).then_some(Origin { name, is_respelt, is_unchanged: true })
    }

    pub(super) fn origin_of(&self, value: &Expr, scope: &Scope) -> Option<Origin> {
        if !self.findings.has_guesses() {
            return None;
        }
        let among = |parts: &mut dyn Iterator<Item = &Expr>| {
            parts.map(|part| self.origin_of(part, scope)).fold(None, either)
        };
        let within = |parent: &Expr, step: &str| {
            let whole = self.origin_of(parent, scope)?;
            let kind = value.get_type(scope.schema).ok()?;
            // The query may have made the struct or list, of values from a file.
            let of_part = self.origin(whole.name.clone() + step, &kind);
            of_part.or((!whole.is_unchanged)
                .then(|| Origin { is_respelt: whole.is_respelt && !kind.is_string(), ..whole }))
        };
        let of_call = |name: &str, arguments: &[Expr]| match name {
            _ if OF_FIRST.contains(&name) => among(&mut arguments.iter().take(1)),
            _ => among(&mut arguments.iter().filter(|_| OF_ANY.contains(&name))),
        };
        match value {
            Expr::Column(own) | Expr::OuterReferenceColumn(_, own) => scope
                .chain()
                .flat_map(|scope| scope.columns)
                .find(|it| it.value.try_as_col() == Some(own))?
                .origin
                .clone(),
            Expr::Unnest(call) => match &*call.expr {
                Expr::ScalarFunction(list) if list.name() == "make_array" => among(&mut list.args.iter()),
                list => within(list, "[]"),
            },
            Expr::ScalarFunction(call) => match (call.name(), &call.args[..]) {
                ("array_element", [list, _]) => within(list, "[]"),
                ("get_field", [parent, path @ ..]) => {
                    let step =
                        |name: &Expr| Some(format!(".{}", fold_case(name.as_literal()?.try_as_str()??)));
                    within(parent, &path.iter().map(step).collect::<Option<String>>()?)
                }
                (name, arguments) => of_call(name, arguments),
            },
            Expr::AggregateFunction(call) => of_call(call.func.name(), &call.params.args),
            Expr::WindowFunction(call) => of_call(call.fun.name(), &call.params.args),
            Expr::Case(case) => among(
                &mut case.when_then_expr.iter().map(|(_, result)| &**result).chain(case.else_expr.as_deref()),
            ),
            Expr::Cast(Cast { expr, field }) | Expr::TryCast(TryCast { expr, field })
                if field.data_type().is_string() =>
            {
                among(&mut [&**expr].into_iter())
            }
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::StringConcat, right }) => {
                among(&mut [&**left, right].into_iter())
            }
            _ => None,
        }
    }

    /// A file's `7` is a number only by a guess. Compared as one, it would equal the key `007`.
    pub(super) fn as_written_beside(
        &self,
        value: Expr,
        kind: &DataType,
        origin: Option<&Origin>,
        other_is_text: bool,
    ) -> Result<Expr> {
        match origin.filter(|origin| origin.is_unchanged && kind.is_numeric() && other_is_text) {
            Some(origin) if !origin.is_respelt => Ok(cast(value, DataType::Utf8View)),
            Some(origin) if !kind.is_integer() && !self.findings.come_first => {
                Err(not_as_written(&format!("a comparison of text with {}", type_name(kind)), origin))
            }
            _ => Ok(value),
        }
    }

    /// The two sides of `=`.
    pub(super) fn comparable(&self, [left, right]: [Expr; 2], scope: &Scope) -> Result<[Expr; 2]> {
        let fit = |value: &Expr, other: &Expr| match self.origin_of(value, scope) {
            Some(origin) => self.as_written_beside(
                value.clone(),
                &value.get_type(scope.schema)?,
                Some(&origin),
                is_computed_text(other, scope),
            ),
            None => Ok(value.clone()),
        };
        if self.findings.has_guesses() {
            Ok([fit(&left, &right)?, fit(&right, &left)?])
        } else {
            Ok([left, right])
        }
    }
}

/// A literal takes the type of what it is compared with.
pub(super) fn is_computed_text(value: &Expr, scope: &Scope) -> bool {
    value.as_literal().is_none() && value.get_type(scope.schema).is_ok_and(|kind| kind.is_string())
}
