# One step in the life of an incident. All steps of one fall carry the same incident_id.
# Open incidents are published again, with their latest status, when the node restarts.
# CONFIRMED may follow ACKNOWLEDGED: the answer was undone, or the person is still on the floor.

# Values of `status`.
string DETECTED="detected"          # Someone has just gone down.
string CONFIRMED="confirmed"        # They stayed down, or were lost from view. Caregivers are notified.
string RECOVERED="recovered"        # The same person was seen upright again, or was never down.
string ACKNOWLEDGED="acknowledged"  # Someone acknowledged it. Only this closes a confirmed incident.

# Values of `kind`.
string FALL="fall"
string LONG_LIE="long_lie"          # Found on the floor, or there for long, with no fall seen.
string RULE="rule"                  # One of the user's rules; see `rule`.

std_msgs/Header header              # When this step happened, on the alert node's clock.
string incident_id
string status
string kind
bool open                           # Confirmed, and waiting for an acknowledgement.
string acknowledged_by

string room
string source                       # The camera that saw it first.
uint32 track_id                     # Within that source.
builtin_interfaces/Time fall_time   # That camera's stamp of the fall, or of the long-lie timeout.
sensor_msgs/RegionOfInterest box    # Where the person was last seen down, in its pixels.
bool replay                         # From a recording, a demo or simulated time.
bool drill                          # Raised during a drill.
bool retracted                      # With RECOVERED: the person proved never to have been down.
string rule                         # The rule's title, if kind is RULE.

bool has_position                   # False with neither depth, nor camera_info and tf.
# The person, in metres: in robot.fixed_frame where tf gives it, else in the camera's optical frame.
geometry_msgs/PointStamped position
string area                         # The name of the robot.areas polygon at `position`, or empty.
