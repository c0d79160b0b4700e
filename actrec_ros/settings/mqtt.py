"""Parameters of the alert node's MQTT connection. The broker is named by `ACTREC_MQTT_URL`."""

from dataclasses import dataclass

from actrec_ros.settings.fields import declare_parameter


@dataclass(frozen=True)
class MqttSettings:
    topic_prefix: str = declare_parameter(
        "actrec", "The start of every topic on the broker of `ACTREC_MQTT_URL`."
    )
    discovery_prefix: str = declare_parameter(
        "homeassistant", "Home Assistant's discovery prefix. Empty: no discovery."
    )
