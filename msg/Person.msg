# A track with an image crop of the person and their surroundings.

Track track
uint32 rows          # Of both `patch` and `mask`.
uint8[] patch        # Row-major: 8-bit grey, or for depth 16-bit little-endian millimetres.
uint8[] mask         # 255 on the person, 0 elsewhere.
float64[] patch_box  # x, y, width and height that the patch covers, in pixels of the camera's image.
