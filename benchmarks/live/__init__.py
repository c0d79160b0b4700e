"""Measurements on a real ROS graph, and the harness that the tests share with them."""
