"""What is kept for after an incident: evidence, clips, and the lessons of false alarms."""
