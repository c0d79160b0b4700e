"""What the package costs in CPU time, beside what a user would otherwise run."""
