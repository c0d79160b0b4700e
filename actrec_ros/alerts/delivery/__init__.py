"""Notifications, their recipients and retries."""
