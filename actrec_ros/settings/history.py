"""Parameters of the activity history."""

from dataclasses import dataclass

from actrec_ros.settings.fields import declare_parameter

MAX_HISTORY_DAYS = 3660


@dataclass(frozen=True)
class HistorySettings:
    enabled: bool = declare_parameter(
        False, "Store each room's postures, zones and activities, for `actrec report`."
    )
    retention_days: int = declare_parameter(
        90, "Age at which the history is deleted.", unit="days", limits=(1, MAX_HISTORY_DAYS)
    )
    file: str = declare_parameter("", "The history. Empty: `$ROS_HOME/actrec/history.sqlite3`.")
