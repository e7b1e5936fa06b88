//! One of DataFusion's operators, without its inputs, in DataFusion's own encoding.
//!
//! That encoding drops some things without a word, such as a window's `FILTER` and `IGNORE NULLS`. What we know of is mended
//! or refused, and an operator goes only if it comes back looking the same.

use std::cell::RefCell;
use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::common::{
    Result, internal_datafusion_err, internal_err, not_impl_datafusion_err, not_impl_err,
};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, WindowUDF};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::scalar_subquery::ScalarSubqueryExpr;
use datafusion::physical_expr::window::{StandardWindowExpr, WindowExpr};
use datafusion::physical_plan::displayable;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion_proto::physical_plan::to_proto::serialize_physical_expr_with_converter;
use datafusion_proto::physical_plan::{
    PhysicalExtensionCodec, PhysicalPlanDecodeContext, PhysicalPlanNodeExt, PhysicalProtoConverterExtension,
};
use datafusion_proto::protobuf::physical_expr_node::ExprType;
use datafusion_proto::protobuf::physical_plan_node::PhysicalPlanType;
use datafusion_proto::protobuf::{
    PhysicalExprNode, PhysicalExtensionExprNode, PhysicalExtensionNode, PhysicalPlanNode,
};
use prost::Message;
use serde::{Deserialize, Serialize};

use super::functions::{Catalogue, Function};
use crate::common::portable::{Blob, garbled};
use crate::operators::{Plan, has_filter, ignores_nulls};
use crate::rules::Named;

pub(super) type Expr = Arc<dyn PhysicalExpr>;

pub(super) struct Stock<'a> {
    functions: Functions,
    task: &'a TaskContext,
    /// The values of subqueries, which the caller has computed by the time that a job starts. Encoding adds to them.
    pub subqueries: RefCell<Vec<Expr>>,
}

/// Our own kinds of expression.
#[derive(Serialize, Deserialize)]
enum Own {
    Named(String),
    Subquery(usize),
}

impl<'a> Stock<'a> {
    pub fn new(functions: Arc<Catalogue>, task: &'a TaskContext, subqueries: Vec<Expr>) -> Self {
        Self { functions: Functions(functions), task, subqueries: subqueries.into() }
    }

    pub fn encode(&self, operator: &Plan) -> Result<Blob> {
        let inputs: Vec<_> = operator.children().into_iter().cloned().collect();
        let converter = Converter { stock: self, inputs: &inputs };
        let mut node = PhysicalPlanNode::try_from_physical_plan_with_converter(
            operator.clone(),
            &self.functions,
            &converter,
        )?;
        if let Some(PhysicalPlanType::Window(window)) = &mut node.physical_plan_type {
            for (encoded, call) in window.window_expr.iter_mut().zip(window_calls(operator)) {
                encoded.ignore_nulls |= skips_nulls(&**call)?;
            }
        }
        let encoded = Blob(node.encode_to_vec());
        let decoded = self.decode(&encoded, &inputs)?;
        let line = |plan: &Plan| displayable(&**plan).one_line().to_string();
        if decoded.schema() != operator.schema() || line(&decoded) != line(operator) {
            return not_impl_err!("an operator that changes on its way");
        }
        Ok(encoded)
    }

    pub fn decode(&self, operator: &Blob, inputs: &[Plan]) -> Result<Plan> {
        let node = PhysicalPlanNode::decode(&operator.0[..]).map_err(garbled)?;
        let context = PhysicalPlanDecodeContext::new(self.task, &self.functions);
        Converter { stock: self, inputs }.default_proto_to_execution_plan(&node, &context)
    }
}

fn window_calls(node: &Plan) -> &[Arc<dyn WindowExpr>] {
    let bounded = node.downcast_ref::<BoundedWindowAggExec>().map(BoundedWindowAggExec::window_expr);
    bounded.or(node.downcast_ref::<WindowAggExec>().map(WindowAggExec::window_expr)).unwrap_or_default()
}

fn skips_nulls(call: &dyn WindowExpr) -> Result<bool> {
    match call.as_any().downcast_ref::<StandardWindowExpr>() {
        Some(call) => (call.get_standard_func_expr().as_any().downcast_ref().and_then(ignores_nulls))
            .ok_or_else(|| not_impl_datafusion_err!("this window function")),
        None if has_filter(call) => not_impl_err!("FILTER in a window"),
        None => Ok(false),
    }
}

/// An input is encoded as its position.
struct Converter<'a> {
    stock: &'a Stock<'a>,
    inputs: &'a [Plan],
}

impl PhysicalProtoConverterExtension for Converter<'_> {
    fn execution_plan_to_proto(
        &self,
        input: &Plan,
        _: &dyn PhysicalExtensionCodec,
    ) -> Result<PhysicalPlanNode> {
        let position = self.inputs.iter().position(|known| Arc::ptr_eq(known, input));
        let position =
            position.ok_or_else(|| not_impl_datafusion_err!("an operator with a plan of its own"))?;
        let stub = PhysicalExtensionNode { node: (position as u64).encode_to_vec(), inputs: Vec::new() };
        Ok(PhysicalPlanNode { physical_plan_type: Some(PhysicalPlanType::Extension(stub)) })
    }

    fn proto_to_execution_plan(
        &self,
        stub: &PhysicalPlanNode,
        _: &PhysicalPlanDecodeContext,
    ) -> Result<Plan> {
        let Some(PhysicalPlanType::Extension(stub)) = &stub.physical_plan_type else {
            return internal_err!("no stub");
        };
        let position = u64::decode(&stub.node[..]).map_err(garbled)?;
        Ok(self.inputs.get(position as usize).ok_or_else(|| garbled("an input is missing"))?.clone())
    }

    fn physical_expr_to_proto(
        &self,
        expr: &Expr,
        codec: &dyn PhysicalExtensionCodec,
    ) -> Result<PhysicalExprNode> {
        let (own, inputs) = if let Some(Named { context, value }) = expr.downcast_ref() {
            (Own::Named(context.clone()), vec![self.physical_expr_to_proto(value, codec)?])
        } else if expr.is::<ScalarSubqueryExpr>() {
            let mut subqueries = self.stock.subqueries.borrow_mut();
            subqueries.push(expr.clone());
            (Own::Subquery(subqueries.len() - 1), Vec::new())
        } else {
            return serialize_physical_expr_with_converter(expr, codec, self);
        };
        let own = PhysicalExtensionExprNode { expr: serde_json::to_vec(&own).map_err(garbled)?, inputs };
        Ok(PhysicalExprNode { expr_id: None, expr_type: Some(ExprType::Extension(own)) })
    }

    fn proto_to_physical_expr(
        &self,
        node: &PhysicalExprNode,
        input: &Schema,
        context: &PhysicalPlanDecodeContext,
    ) -> Result<Expr> {
        let Some(ExprType::Extension(own)) = &node.expr_type else {
            return self.default_proto_to_physical_expr(node, input, context);
        };
        match (serde_json::from_slice(&own.expr).map_err(garbled)?, &own.inputs[..]) {
            (Own::Named(name), [value]) => Ok(Arc::new(Named {
                context: name,
                value: self.proto_to_physical_expr(value, input, context)?,
            })),
            (Own::Subquery(at), []) if at < self.stock.subqueries.borrow().len() => {
                Ok(self.stock.subqueries.borrow()[at].clone())
            }
            _ => Err(garbled("an expression lacks a part").into()),
        }
    }
}

#[derive(Debug)]
struct Functions(Arc<Catalogue>);

impl Functions {
    fn encode(&self, function: Function, into: &mut Vec<u8>) -> Result<()> {
        let recipe = self
            .0
            .recipe(&function)
            .ok_or_else(|| not_impl_datafusion_err!("the function {}", function.name()))?;
        Ok(serde_json::to_writer(into, &recipe).map_err(garbled)?)
    }

    fn decode<T>(&self, name: &str, recipe: &[u8], of_kind: fn(Function) -> Option<T>) -> Result<T> {
        let function =
            self.0.make(&serde_json::from_slice(recipe).map_err(garbled)?).filter(|it| it.name() == name);
        function
            .and_then(of_kind)
            .ok_or_else(|| internal_datafusion_err!("this build lacks the function {name}"))
    }
}

impl PhysicalExtensionCodec for Functions {
    fn try_decode(
        &self,
        _: &[u8],
        _: &[Plan],
        _: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Plan> {
        not_impl_err!("this operator")
    }

    fn try_encode(&self, node: Plan, _: &mut Vec<u8>, _: &dyn PhysicalProtoConverterExtension) -> Result<()> {
        not_impl_err!("{}", node.name())
    }

    fn try_encode_udf(&self, function: &ScalarUDF, into: &mut Vec<u8>) -> Result<()> {
        self.encode(Function::Scalar(function.clone().into()), into)
    }

    fn try_encode_udaf(&self, function: &AggregateUDF, into: &mut Vec<u8>) -> Result<()> {
        self.encode(Function::Aggregate(function.clone().into()), into)
    }

    fn try_encode_udwf(&self, function: &WindowUDF, into: &mut Vec<u8>) -> Result<()> {
        self.encode(Function::Window(function.clone().into()), into)
    }

    fn try_decode_udf(&self, name: &str, recipe: &[u8]) -> Result<Arc<ScalarUDF>> {
        self.decode(name, recipe, |found| if let Function::Scalar(it) = found { Some(it) } else { None })
    }

    fn try_decode_udaf(&self, name: &str, recipe: &[u8]) -> Result<Arc<AggregateUDF>> {
        self.decode(name, recipe, |found| if let Function::Aggregate(it) = found { Some(it) } else { None })
    }

    fn try_decode_udwf(&self, name: &str, recipe: &[u8]) -> Result<Arc<WindowUDF>> {
        self.decode(name, recipe, |found| if let Function::Window(it) = found { Some(it) } else { None })
    }
}
