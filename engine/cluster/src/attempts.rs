//! Makes sure that a stage's rows are those of one attempt of each task.
//!
//! After the loss of an executor, Ballista can list the files of two attempts of a task, and its own reader would read both.

use std::collections::HashMap;

use ballista_core::serde::scheduler::PartitionLocation;
use datafusion::common::{Result, exec_err};

/// Ballista names an attempt's file by a number, and tells nothing else of the task that made it.
pub fn file_number(partition: usize) -> usize {
    partition << 32 | uuid::Uuid::new_v4().as_u128() as u32 as usize
}

fn task_of(place: &PartitionLocation) -> Option<u64> {
    place.file_id.map(|number| number >> 32)
}

/// Keeps the latest attempt of each task, and orders each partition's places by task. It fails if a task is missing.
pub fn settle(partitions: &mut [Vec<PartitionLocation>], tasks: usize) -> Result<()> {
    let mut latest = HashMap::new();
    for place in partitions.iter().flatten() {
        let attempt = (place.map_partition_id, place.file_id);
        latest.entry(task_of(place)).and_modify(|known| *known = attempt.max(*known)).or_insert(attempt);
    }
    if latest.len() != tasks {
        return exec_err!("the scheduler lists the rows of {} tasks, where there are {tasks}", latest.len());
    }
    for places in partitions {
        places.retain(|place| {
            latest[&task_of(place)].1 == place.file_id && place.partition_stats.num_bytes() != Some(0)
        });
        places.sort_by_key(|place| place.file_id);
        places.dedup_by_key(|place| place.file_id);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use ballista_core::serde::scheduler::{
        ExecutorMetadata, ExecutorSpecification, PartitionId, PartitionStats,
    };

    use super::*;

    fn place(task: u64, attempt: usize, bytes: u64) -> PartitionLocation {
        let (id, host, os_info) = Default::default();
        let specification = ExecutorSpecification { vcores: 1 };
        PartitionLocation {
            map_partition_id: attempt,
            partition_id: PartitionId::new(&"job".to_owned().into(), 1, 0),
            executor_meta: ExecutorMetadata { id, host, port: 1, grpc_port: 2, specification, os_info },
            partition_stats: PartitionStats::new(None, None, Some(bytes)),
            file_id: Some(task << 32 | (100 - attempt as u64)),
            is_sort_shuffle: true,
        }
    }

    #[test]
    fn one_attempt_of_each_task_stays_and_none_may_be_missing() {
        let mut listed = [
            vec![place(1, 1, 9), place(0, 3, 9), place(0, 0, 9), place(1, 1, 9), place(2, 2, 0)],
            vec![place(0, 0, 9), place(0, 3, 9)],
        ];
        assert!(settle(&mut listed.clone(), 4).is_err());
        settle(&mut listed, 3).unwrap();
        let attempts =
            listed.map(|places| places.iter().map(|place| place.map_partition_id).collect::<Vec<_>>());
        assert_eq!(attempts, [vec![3, 1], vec![3]]);
    }
}
