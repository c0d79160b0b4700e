"""Fall detection measured against labeled recordings: `actrec score` and the benchmarks."""
