//! Generates source files and an answer key for a workload derived from TPC-DI
