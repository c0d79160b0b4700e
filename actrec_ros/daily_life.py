"""Runs the rules and the history beside an `AlertManager`, with each room's own settings."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping

from actrec_ros.alerts.manager import AlertManager
from actrec_ros.data import State
from actrec_ros.history.recorder import HistoryRecorder
from actrec_ros.history.store import get_history_path
from actrec_ros.rules.engine import RuleEngine
from actrec_ros.settings import Settings
from actrec_ros.settings.rules import Rule, split_names
from actrec_ros.settings.zones import parse_named_zones


class DailyLifeMonitor:
    """Call from one thread. `settings` are the node's, and name the history file."""

    def __init__(
        self,
        manager: AlertManager,
        settings: Settings,
        settings_by_topic: Mapping[str, Settings],
        clock: Callable[[], float] = time.monotonic,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        self._problems: list[str] = []  # Replaced whole, since the page's threads read it.
        manager.problem_sources.append(lambda: self._problems)
        self._manager, self._clock, self._settings_by_topic = manager, clock, settings_by_topic
        self._rules_by_topic = _select_rules(settings_by_topic)
        self._engine, self._is_replay = RuleEngine(wall_clock), manager.settings.replay
        self._recorder = None
        if not self._is_replay and any(s.history.enabled for s in settings_by_topic.values()):
            self._recorder = HistoryRecorder(get_history_path(settings.history), clock, wall_clock)

    @property
    def has_history(self) -> bool:
        return self._recorder is not None

    def update(self, state: State, room: str, source: str, topic: str) -> None:
        if any(self._rules_by_topic.values()) and (self._is_replay or not state.moment.is_replay):
            self._engine.update(state, self._clock(), room, source, self._rules_by_topic[topic])
        history = self._settings_by_topic[topic].history
        if self._recorder and history.enabled:
            self._recorder.update(state, room, source, history.retention_days)

    def tick(self) -> None:
        """Call at least once a second."""
        now = self._clock()
        for rule, room, is_active, state, source in self._engine.tick(now):
            if is_active:
                text = _describe_rule(rule)
                self._manager.raise_rule_incident(room, rule.title, text, state, source)
            else:
                self._manager.end_rule_incident(room, rule.title)
        problems = self._engine.get_problems(now)
        if self._recorder:
            self._recorder.tick()
            problems.append(self._recorder.problem)
        self._problems = list(filter(None, problems))

    def close(self) -> None:
        if self._recorder:
            self._recorder.close()


def _select_rules(settings_by_topic: Mapping[str, Settings]) -> dict[str, list[Rule]]:
    """Omit a zone rule where only other cameras have its zones: nobody is ever in a hall's bed."""
    zones_by_topic = {
        topic: {zone.name for zone in parse_named_zones(settings.zones.named)}
        for topic, settings in settings_by_topic.items()
    }
    all_zones = set().union(*zones_by_topic.values())
    return {
        topic: [
            rule
            for rule in settings.rules
            if split_names(rule.zone) & zones_by_topic[topic]
            or not split_names(rule.zone) & all_zones
        ]
        for topic, settings in settings_by_topic.items()
    }


def _describe_rule(rule: Rule) -> str:
    """Such as "Nobody has been seen lying or sitting at the bed for 10 minutes."."""
    words = ["Nobody" if rule.absent or rule.by else "Somebody", "has been seen"]
    if activities := sorted(split_names(rule.activity)):
        # A taught label, such as `help`, need not be a participle.
        names = (name if name.endswith("ing") else f'doing "{name}"' for name in activities)
        words.append(" or ".join(names).replace("arms_moving", "moving their arms"))
    if zones := sorted(split_names(rule.zone)):
        words.append(f"at the {' or '.join(zones)}")
    if rule.by:
        hours, minutes = divmod(rule.window_s[0] // 60, 60)
        words.append(f"since {hours:02}:{minutes:02}, in the time that was monitored")
    elif rule.duration_s >= 120:
        words.append(f"for {rule.duration_s / 60:.0f} minutes")
    return f"{' '.join(words)}."
