"""Outputs of the nodes: activity states, markers, the overlay and alert attachments."""
