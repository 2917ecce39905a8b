//! Readers for recordings, logs and weather files as people save them.
