//! An embedded, transactional SQL engine for data integration, on Apache DataFusion
