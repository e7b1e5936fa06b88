//! Names a function so that another process finds the same one.
//!
//! A name is not enough: rules put in functions that no session knows, many with state, and a program may replace any.
//! So a function goes only if its recipe gives an equal one here.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::compute::SortOptions;
use datafusion::execution::{SessionState, SessionStateDefaults};
use datafusion::logical_expr::{
    AggregateUDF, AggregateUDFImpl, ScalarUDF, ScalarUDFImpl, Volatility, WindowUDF, WindowUDFImpl,
};
use datafusion_proto::protobuf;
use prost::Message;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tpcdi_udfs::planned::{Sliding, key_rank};

use crate::common::portable::{Blob, pack};
use crate::rules::{Amended, Amendment};
use crate::{bind, formats, functions, rules};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Function {
    Scalar(Arc<ScalarUDF>),
    Aggregate(Arc<AggregateUDF>),
    Window(Arc<WindowUDF>),
}

#[derive(Serialize, Deserialize)]
pub(super) enum FunctionRecipe {
    /// The position is among those of the name.
    Known(String, usize),
    /// The position is in [`WITH_STATE`].
    WithState(usize, Value),
    Amended(Box<FunctionRecipe>, Amendment),
    Sliding {
        is_max: bool,
        frame: Blob,
        key_order: Vec<(bool, bool)>,
    },
}

/// A type of function whose fields say all about it.
struct Kind {
    pack: fn(&dyn Any) -> Option<Value>,
    unpack: fn(&Value) -> Option<Function>,
}

/// One that is missing here only keeps its operator in the caller.
const WITH_STATE: [Kind; 14] = [
    scalar::<bind::BrokenRules>(),
    scalar::<formats::LateConversion>(),
    scalar::<functions::Checked>(),
    scalar::<functions::Convert>(),
    scalar::<functions::OrderKey>(),
    scalar::<functions::PatternTest>(),
    scalar::<functions::RoundDouble>(),
    scalar::<rules::ForEachRow>(),
    scalar::<rules::Mark>(),
    scalar::<rules::SingleRow>(),
    scalar::<rules::Unified>(),
    aggregate::<functions::Average>(),
    aggregate::<functions::Exact>(),
    window::<functions::GreatestSoFar>(),
];

fn state_of<T: Serialize + 'static>(function: &dyn Any) -> Option<Value> {
    pack(function.downcast_ref::<T>()?)
}

const fn scalar<T: ScalarUDFImpl + Serialize + DeserializeOwned>() -> Kind {
    Kind {
        pack: state_of::<T>,
        unpack: |state| Some(Function::Scalar(Arc::new(T::deserialize(state).ok()?.into()))),
    }
}

const fn aggregate<T: AggregateUDFImpl + Serialize + DeserializeOwned>() -> Kind {
    Kind {
        pack: state_of::<T>,
        unpack: |state| Some(Function::Aggregate(Arc::new(T::deserialize(state).ok()?.into()))),
    }
}

const fn window<T: WindowUDFImpl + Serialize + DeserializeOwned>() -> Kind {
    Kind {
        pack: state_of::<T>,
        unpack: |state| Some(Function::Window(Arc::new(T::deserialize(state).ok()?.into()))),
    }
}

impl Function {
    pub fn name(&self) -> &str {
        match self {
            Self::Scalar(function) => function.name(),
            Self::Aggregate(function) => function.name(),
            Self::Window(function) => function.name(),
        }
    }

    fn inner(&self) -> &dyn Any {
        match self {
            Self::Scalar(function) => &**function.inner(),
            Self::Aggregate(function) => &**function.inner(),
            Self::Window(function) => &**function.inner(),
        }
    }

    /// A task that is run again must give the same rows, since others may have read some of them.
    fn depends_on_chance(&self) -> bool {
        let is_volatile =
            matches!(self, Self::Scalar(it) if it.signature().volatility == Volatility::Volatile);
        // These two are volatile only to keep the optimiser from moving them.
        is_volatile && !["error", "single_row"].contains(&self.name())
    }
}

/// The functions that every process has.
#[derive(Debug)]
pub(crate) struct Catalogue(HashMap<String, Vec<Function>>);

impl Catalogue {
    /// No program has added to the `session` yet.
    pub fn of(session: &SessionState) -> Self {
        use SessionStateDefaults as Stock;
        fn own<T: Clone>(by_name: &HashMap<String, T>, name: fn(&T) -> &str) -> impl Iterator<Item = T> {
            by_name.iter().filter(move |(key, it)| *key == name(it)).map(|(_, it)| it.clone())
        }
        let scalars =
            own(session.scalar_functions(), |it| it.name()).chain(Stock::default_scalar_functions());
        let aggregates =
            own(session.aggregate_functions(), |it| it.name()).chain(Stock::default_aggregate_functions());
        let windows = own(session.window_functions(), |it| it.name()).chain([Arc::new(key_rank())]);
        let mut by_name = HashMap::<_, Vec<_>>::new();
        let all = scalars
            .map(Function::Scalar)
            .chain(aggregates.map(Function::Aggregate))
            .chain(windows.map(Function::Window));
        all.for_each(|function| by_name.entry(function.name().to_owned()).or_default().push(function));
        Self(by_name)
    }

    pub(super) fn recipe(&self, function: &Function) -> Option<FunctionRecipe> {
        if function.depends_on_chance() {
            return None;
        }
        if let Some(position) =
            self.0.get(function.name()).and_then(|all| all.iter().position(|it| it == function))
        {
            return Some(FunctionRecipe::Known(function.name().into(), position));
        }
        self.of_parts(function).filter(|recipe| self.make(recipe).as_ref() == Some(function))
    }

    fn of_parts(&self, function: &Function) -> Option<FunctionRecipe> {
        if let Some(Amended { stock, amendment }) = function.inner().downcast_ref() {
            return Some(FunctionRecipe::Amended(
                self.recipe(&Function::Aggregate(stock.clone()))?.into(),
                *amendment,
            ));
        }
        if let Function::Window(window) = function
            && let Some(Sliding { is_max, frame, key_order }) = Sliding::of(window)
        {
            let frame = Blob(protobuf::WindowFrame::try_from(&frame).ok()?.encode_to_vec());
            let key_order = key_order.iter().map(|key| (key.descending, key.nulls_first)).collect();
            return Some(FunctionRecipe::Sliding { is_max, frame, key_order });
        }
        let with_state = |(position, kind): (usize, &Kind)| {
            Some(FunctionRecipe::WithState(position, (kind.pack)(function.inner())?))
        };
        WITH_STATE.iter().enumerate().find_map(with_state)
    }

    pub(super) fn make(&self, recipe: &FunctionRecipe) -> Option<Function> {
        match recipe {
            FunctionRecipe::Known(name, position) => self.0.get(name)?.get(*position).cloned(),
            FunctionRecipe::WithState(position, state) => (WITH_STATE.get(*position)?.unpack)(state),
            FunctionRecipe::Amended(stock, amendment) => {
                let Function::Aggregate(stock) = self.make(stock)? else { return None };
                Some(Function::Aggregate(Arc::new(Amended { stock, amendment: *amendment }.into())))
            }
            FunctionRecipe::Sliding { is_max, frame, key_order } => {
                let frame = protobuf::WindowFrame::decode(&frame.0[..]).ok()?.try_into().ok()?;
                let key_order = key_order
                    .iter()
                    .map(|&(down, nulls_first)| SortOptions::new(down, nulls_first))
                    .collect();
                Some(Function::Window(Arc::new(Sliding { is_max: *is_max, frame, key_order }.into())))
            }
        }
    }
}
