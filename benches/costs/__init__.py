"""What benches/features runs."""
