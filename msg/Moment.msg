# Metadata of one frame (FrameInfo in Python). It is forwarded unchanged to the classifier.

int64 stamp_ns          # The camera's own stamp and frame. A nested Header would cost more CPU.
string frame_id
string room
string source           # Which camera: its resolved image topic.
string sensor           # "color" or "depth".
uint64 session          # Changes when segmentation restarts, which resets track ids and `time`.
float64 time            # Seconds from the first frame. Monotonic, even if the stamps are not.
uint32 width            # Pixels of the upright image.
uint32 height
uint8 monitoring        # As in ActivityState.
bool view_changed       # The camera no longer points where it did at first.
bool replay             # This and the fields below are as in ActivityState.
uint8 detector
uint16 rotation_deg
float64[] intrinsics
float64[] camera_offset # Accumulated x and y shift of the background in pixels; empty for a still camera.
