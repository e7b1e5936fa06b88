//! Puts the definitions of a `WINDOW` clause where their names stand.
//!
//! DataFusion knows the names only in the select list, and drops one that a window builds on, as in `OVER (w ORDER BY x)`.

use std::collections::HashMap;
use std::mem;

use datafusion::sql::sqlparser::ast::{
    Expr, Ident, NamedWindowDefinition, NamedWindowExpr, OrderBy, Select, WindowSpec, WindowType,
};

use crate::common::{Error, Result};
use crate::syntax::walk_own_expressions;

type Windows = HashMap<String, WindowSpec>;

pub(super) fn inline_windows(select: &mut Select, order: Option<&mut OrderBy>) -> Result<()> {
    let mut windows = Windows::new();
    for NamedWindowDefinition(name, definition) in mem::take(&mut select.named_window) {
        let window = match definition {
            NamedWindowExpr::NamedWindow(other) => find(&other, &windows)?.clone(),
            NamedWindowExpr::WindowSpec(window) => complete(window, &windows)?,
        };
        if windows.insert(name.value.clone(), window).is_some() {
            return Err(Error::sql(format!("window {name} is defined twice")).at(name.span));
        }
    }
    if windows.is_empty() {
        return Ok(());
    }
    let mut inline = |expr: &mut Expr| inline_window(expr, &windows);
    walk_own_expressions(select, &mut inline)?;
    order.map_or(Ok(()), |order| walk_own_expressions(order, &mut inline))
}

/// For an expression whose `WINDOW` clause, if it has one, has been inlined.
pub(super) fn refuse_window_name(expr: &mut Expr) -> Result<()> {
    inline_window(expr, &Windows::new())
}

fn inline_window(expr: &mut Expr, windows: &Windows) -> Result<()> {
    let Expr::Function(call) = expr else { return Ok(()) };
    let window = match call.over.take() {
        Some(WindowType::NamedWindow(name)) => find(&name, windows)?.clone(),
        Some(WindowType::WindowSpec(window)) => complete(window, windows)?,
        None => return Ok(()),
    };
    call.over = Some(WindowType::WindowSpec(window));
    Ok(())
}

fn find<'a>(name: &Ident, windows: &'a Windows) -> Result<&'a WindowSpec> {
    let unknown =
        || Error::not_found("window", &name.value, windows.keys().map(String::as_str)).at(name.span);
    windows.get(&name.value).ok_or_else(unknown)
}

/// Adds what the window takes from the one that it builds on.
fn complete(mut window: WindowSpec, windows: &Windows) -> Result<WindowSpec> {
    let Some(name) = window.window_name.take() else { return Ok(window) };
    let base = find(&name, windows)?.clone();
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
    Ok(WindowSpec {
        order_by: if window.order_by.is_empty() { base.order_by } else { window.order_by },
        window_frame: window.window_frame.or(base.window_frame),
        ..base
    })
}
