"""Rules on activities, zones and hours of the day, evaluated on states. Imports no ROS."""
