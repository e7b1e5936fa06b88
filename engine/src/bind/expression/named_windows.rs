//! The definitions of a `WINDOW` clause, and the windows that build on them, as in `OVER (w ORDER BY x)`.

use datafusion::logical_expr::WindowFrame;
use datafusion::sql::sqlparser::ast::{
    self, Ident, NamedWindowDefinition, NamedWindowExpr, WindowSpec, WindowType,
};

use crate::common::{Error, Result};
use crate::syntax::Exclusion;

type Windows = [(String, WindowSpec)];

pub(in crate::bind) fn named_windows(
    definitions: &[NamedWindowDefinition],
) -> Result<Vec<(String, WindowSpec)>> {
    let mut windows = Vec::new();
    for NamedWindowDefinition(name, definition) in definitions {
        if find(name, &windows).is_ok() {
            return Err(Error::sql(format!("window {name} is defined twice")).at(name.span));
        }
        let window = match definition {
            NamedWindowExpr::NamedWindow(other) => find(other, &windows)?.clone(),
            NamedWindowExpr::WindowSpec(window) => complete(window.clone(), &windows)?,
        };
        windows.push((name.value.clone(), window));
    }
    Ok(windows)
}

pub(super) fn window_of(over: &WindowType, windows: &Windows) -> Result<WindowSpec> {
    match over {
        WindowType::NamedWindow(name) => find(name, windows).cloned(),
        WindowType::WindowSpec(window) => complete(window.clone(), windows),
    }
}

/// DataFusion takes the length of an interval only in quotes.
pub(super) fn frame_of(mut frame: ast::WindowFrame) -> Result<WindowFrame> {
    use ast::WindowFrameBound::{Following, Preceding};
    for bound in [&mut frame.start_bound].into_iter().chain(&mut frame.end_bound) {
        let (Preceding(Some(offset)) | Following(Some(offset))) = bound else { continue };
        match &mut **offset {
            ast::Expr::Value(_) => {}
            ast::Expr::Interval(ast::Interval { value, last_field: None, .. })
                if matches!(**value, ast::Expr::Value(_)) =>
            {
                **value = ast::Expr::value(ast::Value::SingleQuotedString(
                    value.to_string().trim_matches('\'').into(),
                ))
            }
            other => {
                return Err(Error::sql(format!(
                    "the bound of a frame must be a plain number or interval, and not {other}"
                )));
            }
        }
    }
    Ok(WindowFrame::try_from(frame)?)
}

fn find<'a>(name: &Ident, windows: &'a Windows) -> Result<&'a WindowSpec> {
    let unknown =
        || Error::not_found("window", &name.value, windows.iter().map(|(known, _)| &**known)).at(name.span);
    windows.iter().find(|(known, _)| *known == name.value).map(|(_, window)| window).ok_or_else(unknown)
}

/// Adds what the window takes from the one that it builds on.
fn complete(mut window: WindowSpec, windows: &Windows) -> Result<WindowSpec> {
    let Some(name) = window.window_name.take() else { return Ok(window) };
    let base = find(&name, windows)?.clone();
    let exclusion = Exclusion::take(&mut window);
    let clashes = [
        ("PARTITION BY", !window.partition_by.is_empty()),
        ("ORDER BY", !window.order_by.is_empty() && !base.order_by.is_empty()),
        ("frame", window.window_frame.is_some() && base.window_frame.is_some()),
    ];
    if let Some((clause, _)) = clashes.iter().find(|(_, clashes)| *clashes) {
        return Err(
            Error::sql(format!("a window that builds on {name} cannot change its {clause}")).at(name.span)
        );
    }
    let mut completed = WindowSpec {
        order_by: if window.order_by.is_empty() { base.order_by } else { window.order_by },
        window_frame: window.window_frame.or(base.window_frame),
        ..base
    };
    exclusion.inspect(|exclusion| exclusion.put(&mut completed));
    Ok(completed)
}
