"""Room states, events and acknowledgements over MQTT, with Home Assistant discovery."""
