//! The benchmark's phases, its audit and its generator.

use std::cell::LazyCell;
use std::env;
use std::path::PathBuf;
use std::time::Duration;

use criterion::{BatchSize, Criterion, Throughput};
use tempfile::tempdir;
use tpcdi::{Load, LoadReport, Source, audit};
use tpcdi_datagen::Generator;
use tpcdi_engine::Database;

use crate::{answer, group};

/// Equal for two warehouses only if their large tables are.
const FINGERPRINT: &str = "SELECT
    (SELECT sum(PERatio + Yield + FiftyTwoWeekHigh + SK_FiftyTwoWeekLowDate) FROM FactMarketHistory),
    (SELECT sum(SK_AccountID + SK_SecurityID + SK_CloseDateID) FROM DimTrade),
    (SELECT sum(SK_CustomerID + CurrentHolding) FROM FactHoldings),
    (SELECT sum(SK_AccountID + Cash) FROM FactCashBalances),
    (SELECT sum(SK_CustomerID + SK_DateID_DateRemoved) FROM FactWatches)";

pub fn run(criterion: &mut Criterion) {
    let scale = env::var("TPCDI_SCALE").unwrap_or("1".into());
    let generator = Generator::new(scale.parse().unwrap_or_else(|error| panic!("TPCDI_SCALE: {error}")));
    let generated = tempdir().unwrap();
    let summary = generator.write(generated.path(), |_| {}).unwrap();
    let folder = env::var_os("TPCDI_SOURCE").map_or(generated.path().into(), PathBuf::from);
    let source = Source::open(folder).unwrap_or_else(|error| panic!("TPCDI_SOURCE: {error}"));

    let (warehouse, first) = load(&source);
    let fingerprint = LazyCell::new(|| {
        assert!(audit(&warehouse, &|_| {}).unwrap().is_ok());
        answer(&warehouse.connect(), FINGERPRINT)
    });
    // One load gives a sample of every phase.
    let mut loads: Vec<LoadReport> = Vec::new();
    let mut phases = group(criterion, "phase");
    for (position, phase) in first.phases.iter().enumerate() {
        let name = if position == 0 { "historical load".into() } else { format!("update {position}") };
        let mut used = 0;
        let mut sample = || {
            if used == loads.len() {
                let (database, report) = load(&source);
                assert_eq!(answer(&database.connect(), FINGERPRINT), *fingerprint);
                loads.push(report);
            }
            used += 1;
            Duration::from_secs_f64(loads[used - 1].phases[position].seconds)
        };
        phases.throughput(Throughput::Elements(phase.rows));
        phases
            .bench_function(name, |bencher| bencher.iter_custom(|times| (0..times).map(|_| sample()).sum()));
    }
    phases.finish();

    let mut others = group(criterion, "workload");
    others.throughput(Throughput::Elements(first.phases.iter().map(|phase| phase.rows).sum()));
    others.bench_function("audit", |bencher| {
        bencher.iter(|| assert!(audit(&warehouse, &|_| {}).unwrap().is_ok()));
    });
    others.throughput(Throughput::Bytes(summary.bytes));
    others.bench_function("generator", |bencher| {
        let generate = |folder: &mut tempfile::TempDir| {
            let again = generator.write(folder.path(), |_| {}).unwrap();
            assert_eq!((again.bytes, again.rows()), (summary.bytes, summary.rows()));
        };
        bencher.iter_batched_ref(|| tempdir().unwrap(), generate, BatchSize::PerIteration);
    });
}

fn load(source: &Source) -> (Database, LoadReport) {
    let database = Database::temporary().unwrap();
    let report = Load::new(source, &database).run(&|_| {}).unwrap();
    (database, report)
}
