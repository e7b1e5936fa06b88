//! A SQL engine for data integration, with a benchmark derived from TPC-DI
