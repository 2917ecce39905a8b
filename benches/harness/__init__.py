"""What benches/compare runs."""
