"""Background subtraction and data association for depth cameras.

Lengths are in body heights (`subject_height_m`; suffix `_bh`, `_bh2` for areas), so one set of
thresholds serves an adult and a small robot. Only sensor noise and room sizes are in meters.
"""
