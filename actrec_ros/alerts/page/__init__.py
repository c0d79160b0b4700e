"""The caregivers' web page."""
