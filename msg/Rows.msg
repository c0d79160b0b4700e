# A matrix of features.

uint32 rows
uint32 columns
float32[] values  # Row-major.
