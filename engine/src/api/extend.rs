//! The functions that a program adds to a database from Rust.

use std::sync::Arc;

use datafusion::execution::FunctionRegistry;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, WindowUDF};

use super::database::Database;
use crate::common::{Error, Result, fold_case};
use crate::execute::{FunctionInfo, list_functions};
use crate::rules::RecentPlans;

/// A function written against DataFusion's traits.
#[derive(Debug)]
#[non_exhaustive]
pub enum Function {
    /// One value for each row.
    Scalar(ScalarUDF),
    /// One value for each group, or for each window frame.
    Aggregate(AggregateUDF),
    /// One value for each row, from its partition.
    Window(WindowUDF),
}

impl From<ScalarUDF> for Function {
    fn from(function: ScalarUDF) -> Self {
        Self::Scalar(function)
    }
}

impl From<AggregateUDF> for Function {
    fn from(function: AggregateUDF) -> Self {
        Self::Aggregate(function)
    }
}

impl From<WindowUDF> for Function {
    fn from(function: WindowUDF) -> Self {
        Self::Window(function)
    }
}

impl Database {
    /// Makes a function callable from every connection of this handle and its clones. It is not stored.
    ///
    /// Its name must be in lower case. It replaces a function of that name and kind.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use tpcdi_engine::arrow::{compute::kernels::numeric::neg, datatypes::DataType};
    /// use tpcdi_engine::datafusion::logical_expr::{ColumnarValue, Volatility, create_udf};
    ///
    /// let negate = |arguments: &[ColumnarValue]| Ok(neg(&ColumnarValue::values_to_arrays(arguments)?[0])?.into());
    /// let function = create_udf("negate", vec![DataType::Int64], DataType::Int64, Volatility::Immutable, Arc::new(negate));
    /// let database = tpcdi_engine::Database::temporary()?;
    /// database.register_function(function)?;
    /// let created = database.connect().execute("CREATE TABLE t AS SELECT * FROM range(5) WHERE negate(value) < -2")?;
    /// assert_eq!(created, 2);
    /// # Ok::<(), tpcdi_engine::Error>(())
    /// ```
    pub fn register_function(&self, function: impl Into<Function>) -> Result<()> {
        let function = function.into();
        let mut sessions = self.sessions().lock();
        let session = sessions.template_mut();
        let (name, kind) = match &function {
            Function::Scalar(function) => (function.name(), "scalar"),
            Function::Aggregate(function) => (function.name(), "aggregate"),
            Function::Window(function) => (function.name(), "window"),
        };
        if name != fold_case(name) {
            return Err(Error::sql(format!("the name of function {name} must be in lower case")));
        }
        // DataFusion would call one of the two in the place of the other.
        let has_name =
            |known: &FunctionInfo| known.name == name || known.aliases.iter().any(|alias| alias == name);
        if let Some(other) = list_functions(session)
            .iter()
            .find(|known| has_name(known) && ![kind, "table"].contains(&known.kind))
        {
            return Err(Error::sql(format!(
                "{name} is already the name of a function of the kind {}",
                other.kind
            )));
        }
        // It may claim to equal the function that it replaces.
        session.config_mut().set_extension(Arc::new(RecentPlans::default()));
        match function {
            Function::Scalar(function) => drop(session.register_udf(function.into())?),
            Function::Aggregate(function) => drop(session.register_udaf(function.into())?),
            Function::Window(function) => drop(session.register_udwf(function.into())?),
        }
        Ok(())
    }

    /// The manual of every function, sorted by name.
    pub fn functions(&self) -> Vec<FunctionInfo> {
        list_functions(&self.session())
    }
}
