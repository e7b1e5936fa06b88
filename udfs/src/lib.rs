//! History functions for Apache DataFusion: surrogate keys, max_by, min_by and list helpers
