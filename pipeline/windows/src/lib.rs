//! Parquet windows of actions and decisions, in a folder or an object store.
