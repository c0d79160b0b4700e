"""Alerts from activity states, without ROS. `manager.AlertManager` connects the subpackages."""
