"""QoS profiles of this package's topics."""

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

ACTIVITY = QoSProfile(depth=1000)
"""Reliable, and deep enough to deliver a fall after a temporary network outage."""
ALERTS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""Reliable, and retained for late-joining subscribers."""
RETAINED_FALLS = QoSProfile(
    depth=32, durability=DurabilityPolicy.TRANSIENT_LOCAL, lifespan=Duration(seconds=600)
)
"""For falls that no later state repeats, so that a restarted alert node still receives them."""
STAGES = QoSProfile(depth=30)
"""Reliable, between the stage nodes."""
LATEST = QoSProfile(depth=1)
"""Reliable, for images and markers, where only the newest message matters."""
LATEST_BEST_EFFORT = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For subscriptions to small messages; compatible with any publisher's reliability."""
