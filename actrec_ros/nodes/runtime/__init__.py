"""Node infrastructure: lifecycle, parameters, diagnostics, executor and backpressure."""
