"""What a mobile robot needs, without ROS: map positions, and standard message contents."""
