"""Which nodes to start, and in which ROS domain."""
