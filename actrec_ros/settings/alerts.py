"""Parameters of the fall-alert node. No secrets: any node in the graph can read them."""

from dataclasses import dataclass

from actrec_ros.errors import SettingError
from actrec_ros.settings.fields import declare_parameter
from actrec_ros.settings.rules import Rule


@dataclass(frozen=True)
class AlertSettings:
    confirm_after_s: float = declare_parameter(
        4.0, "Time down after which a fall is confirmed.", unit="s", limits=(0.5, 120.0), live=True
    )
    long_lie_after_s: float = declare_parameter(
        60.0,
        "Time on the floor that raises an incident though no fall was seen.",
        unit="s",
        limits=(1.0, 3600.0),
        live=True,
    )
    found_after_s: float = declare_parameter(
        5.0,
        "The same for someone who is already on the floor when first seen.",
        unit="s",
        limits=(1.0, 3600.0),
        live=True,
    )
    recall_after_s: float = declare_parameter(
        900.0,
        "Time after an acknowledgement at which someone still on the floor is reported again.",
        unit="s",
        limits=(1.0, 86400.0),
        live=True,
    )
    escalate_after_s: float = declare_parameter(
        120.0,
        "Time without an acknowledgement after which the next group of recipients is notified.",
        unit="s",
        limits=(1.0, 3600.0),
        live=True,
    )
    lost_after_s: float = declare_parameter(
        12.0,
        "Time for which a camera must be down, frozen or obscured before caregivers are notified.",
        unit="s",
        limits=(1.0, 3600.0),
        live=True,
    )
    restored_after_s: float = declare_parameter(
        10.0,
        "Time for which a lost camera must work again before caregivers are notified.",
        unit="s",
        limits=(0.5, 600.0),
        live=True,
    )
    dark_hours: str = declare_parameter(
        "17:00-09:00",
        "Local hours in which darkness is normal. `0-24` suits a room without a window.",
        live=True,
    )
    drill_duration_s: float = declare_parameter(
        600.0, "Time after which an unused drill ends.", unit="s", limits=(1.0, 3600.0), live=True
    )
    report_within_s: float = declare_parameter(
        30.0,
        "Time after the start within which every expected room must report.",
        unit="s",
        limits=(1.0, 3600.0),
    )
    rooms: str = declare_parameter(
        "", "Rooms that must report, separated by commas. Empty: those that reported before."
    )
    topics: str = declare_parameter(
        "", "ActivityState topics to subscribe to besides `activity`, separated by spaces."
    )
    recipients_file: str = declare_parameter(
        "", "A file of Apprise URLs. Empty: `$ROS_HOME/actrec/recipients.txt`, if it exists."
    )
    journal_file: str = declare_parameter(
        "", "The journal. Empty: `$ROS_HOME/actrec/journal.sqlite3`."
    )
    picture: str = declare_parameter(
        "none",
        "What to attach to an alert: nothing, the person's silhouette, or the camera's grey crop.",
        choices=("none", "silhouette", "camera"),
    )
    clip: str = declare_parameter(
        "none",
        "What to store of the ten seconds before and after an incident: no image, silhouettes, "
        "or the camera's images.",
        choices=("none", "silhouette", "camera"),
    )
    clip_max_age_days: float = declare_parameter(
        30.0, "Age at which a clip is deleted.", unit="days", limits=(0.01, 3660.0)
    )
    clip_max_total_mb: float = declare_parameter(
        500.0, "Total size above which the oldest clips are deleted.", unit="MB", limits=(1.0, 1e6)
    )
    replay: bool = declare_parameter(
        False,
        "The frames are not live: contact nobody and keep no journal. "
        "Demos, `recording:=` and simulated time set this.",
    )
    notify_in_replay: bool = declare_parameter(False, "Contact the recipients even in a replay.")
    page: bool = declare_parameter(True, "Serve the caregivers' web page.")
    page_host: str = declare_parameter(
        "127.0.0.1", "The page's address. Any but loopback needs `ACTREC_PAGE_TOKEN`."
    )
    page_port: int = declare_parameter(
        8750, "The page's port. 0: any free port.", limits=(0, 65535)
    )
    page_url: str = declare_parameter(
        "", "The page's address as caregivers reach it, for links in messages."
    )
    ping_every_s: float = declare_parameter(
        60.0,
        "Interval between heartbeat requests to `ACTREC_PING_URL`.",
        unit="s",
        limits=(1.0, 86400.0),
        live=True,
    )

    def __post_init__(self) -> None:
        try:
            self.get_dark_window_s()
        except SettingError as error:
            raise SettingError(
                f"alerts.dark_hours is {self.dark_hours!r}; write it like 17:00-09:00"
            ) from error

    def get_dark_window_s(self) -> tuple[int, int]:
        """Return the start of `dark_hours` after midnight and their length; 0, 0 if empty."""
        return Rule("", hours=self.dark_hours).window_s if self.dark_hours else (0, 0)
