# The location of one tracked person.

uint32 id
int32[] box         # x, y, width and height in pixels of the camera's image.
float64[] position  # x, y and z in metres in the camera's optical frame; empty without depth.
float64[] extent    # Metres, in the order of actrec_ros.data.Extent; empty where no floor is known.
bool seen           # False while the person is hidden; the rest is then as last seen.
bool ended          # True on the last report of this track.
float64[] appearance  # The values of actrec_ros.data.Appearance; empty until the detector finds the person.
