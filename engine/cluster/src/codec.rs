//! The encoding of a stage, beside Ballista's own operators.

use std::sync::Arc;

use ballista_core::serde::BallistaPhysicalExtensionCodec;
use bytes::Bytes;
use datafusion::arrow::datatypes::Schema;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use datafusion_proto::protobuf;
use prost::Message;

use crate::stage::{Plan, StageExec, Work};

/// No Protocol Buffers message starts with it.
const OURS: &[u8] = &[0];

#[derive(Message)]
struct StageNode {
    #[prost(bytes = "bytes", tag = 1)]
    code: Bytes,
    #[prost(message, required, tag = 2)]
    schema: protobuf::Schema,
    #[prost(uint32, optional, tag = 3)]
    buckets: Option<u32>,
    #[prost(uint32, repeated, tag = 4)]
    input_tasks: Vec<u32>,
}

#[derive(Debug, Default)]
pub struct Codec(BallistaPhysicalExtensionCodec);

impl PhysicalExtensionCodec for Codec {
    fn try_encode(
        &self,
        node: Plan,
        into: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let Some(stage) = node.downcast_ref::<StageExec>() else {
            return self.0.try_encode(node, into, converter);
        };
        let Work { code, buckets, input_tasks } = stage.work.clone();
        let node = StageNode {
            code,
            schema: (&*stage.schema()).try_into()?,
            buckets: buckets.map(|count| count as u32),
            input_tasks: input_tasks.into_iter().map(|count| count as u32).collect(),
        };
        into.extend_from_slice(OURS);
        node.encode(into).map_err(|cause| internal_datafusion_err!("{cause}"))
    }

    fn try_decode(
        &self,
        encoded: &[u8],
        inputs: &[Plan],
        task: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Plan> {
        let Some(encoded) = encoded.strip_prefix(OURS) else {
            return self.0.try_decode(encoded, inputs, task, converter);
        };
        let StageNode { code, schema, buckets, input_tasks } =
            StageNode::decode(encoded).map_err(|cause| internal_datafusion_err!("{cause}"))?;
        let schema = Arc::new(Schema::try_from(&schema)?);
        let input_tasks = input_tasks.into_iter().map(|count| count as usize).collect();
        let work = Work { code, buckets: buckets.map(|count| count as usize), input_tasks };
        Ok(Arc::new(StageExec::new(work, schema, inputs.to_vec())))
    }
}
