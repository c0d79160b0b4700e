# What one person is doing: one message for each tracked person and processed frame.
# With nobody in view, or no frames, one with track_id NOBODY is published at least once a second.

uint32 NOBODY=0
# A model trained on whole frames labels this track; people are reported beside it.
uint32 WHOLE_FRAME=4294967295

# Values of `monitoring`. Only MONITORING_OK makes NOBODY mean that the room is empty.
uint8 MONITORING_OK=0
uint8 MONITORING_CANNOT_SEE=1     # Too dark, covered, or no valid depth.
uint8 MONITORING_CAMERA_MOVING=2
uint8 MONITORING_NO_FRAMES=3      # The camera or a node upstream is silent.
uint8 MONITORING_FROZEN=4         # The driver repeats the same image.
uint8 MONITORING_LOW_FRAME_RATE=5     # Too few frames a second to see a fall.
uint8 MONITORING_WRONG_ROTATION=6     # Set segmentation.rotation_deg.
uint8 MONITORING_WRONG_DEPTH_SCALE=7  # Set depth.unit_m.

# Values of `detector`. Unless OK, colour misses people who keep still, and falls while moving.
uint8 DETECTOR_OK=0               # Also for depth and masks, which need no detector.
uint8 DETECTOR_DISABLED=1
uint8 DETECTOR_NO_WEIGHTS=2
uint8 DETECTOR_SILENT=3           # Another node's detections have stopped.

std_msgs/Header header            # The camera's own stamp and frame.
string room
string source                     # Which camera: its resolved image topic.
string sensor                     # "color" or "depth".
uint8 monitoring
bool zones_stale                  # Zones are set, but the camera has moved since; they are ignored.

uint32 track_id                   # Unique within its source.
bool track_ended                  # True on the last message of a track.
bool hidden                       # True while the person cannot be seen; the rest is as last seen.

string activity                   # One of `labels`, or "unknown".
float32 confidence                # 0 to 1.
string[] labels
float32[] probabilities           # One for each of `labels`.
string view                       # "frontal", "half_profile", "side" or "unknown".

sensor_msgs/RegionOfInterest box  # Pixels of the upright image; see rotation_deg.
bool has_position                 # True where depth gives it.
geometry_msgs/Point position      # Metres, in header.frame_id.
float32 height                    # Metres from the floor to the top of the body; 0 if not known.

string posture                    # "upright", "sitting", "bending", "lying" or "unknown".
bool on_floor                     # Down on the floor, outside any rest zone.

# The person's last fall, repeated until they are seen upright again; empty if there is none.
# In its first seconds it is also retracted if they prove not to be on the floor.
# A track that ends with a fall_id was lost from view without getting up.
string fall_id
builtin_interfaces/Time fall_time
float32 fall_probability          # What falls.threshold is compared with.

string zone                       # The named zone that the person is in, or empty.
bool replay                       # From a recording: a fall must contact nobody.
uint8 detector
bool view_changed                 # The camera no longer points where it did at first.
uint32 image_width                # Pixels of the upright image; 0 if not known.
uint32 image_height
# The clockwise rotation that made the camera's image upright. `position` is not rotated.
uint16 rotation_deg
float64[] intrinsics              # fx, fy, cx, cy of the unrotated image; empty without camera_info.
