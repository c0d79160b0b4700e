"""The activity history: recording, storage and the report. Imports no ROS."""
