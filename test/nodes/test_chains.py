"""Several chains in one namespace, and replays beside live chains."""

from types import SimpleNamespace

import pytest

from actrec_ros.nodes.runtime import sessions
from actrec_ros.nodes.runtime.sessions import SessionFilter, create_session
from benchmarks.live.camera import CameraPublisher, select_frame_states


@pytest.fixture
def send(monkeypatch):
    """A function that advances the clock by 0.1 s, and offers a session's next frame."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(sessions, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def send(session_filter, session, room="", step_s=0.1):
        clock.now += step_s
        fields = {"source": f"/camera{session}", "time": clock.now, "stamp_ns": 0, "width": 64}
        return session_filter.accept(SimpleNamespace(session=session, room=room, **fields))

    return send


def test_filter_accepts_only_its_chain_and_follows_a_restart(send):
    session_filter = SessionFilter(7, "")
    assert not send(session_filter, create_session(8))
    assert send(session_filter, create_session(7))
    assert send(session_filter, restarted := create_session(7))
    assert not send(session_filter, restarted, step_s=0)
    assert not send(session_filter, create_session(0))
    assert send(session_filter, create_session(0), step_s=2)
    assert not session_filter.get_conflict()


def test_filter_without_chain_id_selects_its_room(send):
    session_filter = SessionFilter(0, "hall")
    results = [(send(session_filter, 1, "hall"), send(session_filter, 2, "den")) for _ in range(20)]
    assert set(results) == {(True, False)}
    assert not session_filter.get_conflict()


def test_filter_reports_indistinguishable_chains_and_stays_with_one(send):
    session_filter = SessionFilter(0, "")
    results = [(send(session_filter, 1), send(session_filter, 2)) for _ in range(20)]
    assert set(results[1:]) == {(False, True)}
    assert "/camera1 is ignored" in session_filter.get_conflict()


def test_two_launches_in_one_namespace_both_detect_the_fall(graph, states, fall_frames):
    for _ in range(2):
        graph.launch_nodes(alerts=False)
    camera = CameraPublisher(graph)
    graph.wait_until(lambda: graph.node.count_publishers("activity") == 2)
    graph.wait_until(lambda: graph.node.count_subscribers("scene") == 2)
    graph.wait_until(lambda: camera.publisher.get_subscription_count() == 2)
    camera.play_frames(fall_frames, states, period_s=0.02)
    graph.wait_until(lambda: len({state.fall_id for state in states} - {""}) == 2)
    assert {state.track_id for state in states} == {0, 1}
    assert not any(state.replay for state in states)


def test_replay_is_marked_and_reaches_no_live_chain(graph, states, demo_path):
    arguments = {"alerts": False, "chained": True}
    graph.launch_nodes(**arguments, room="live")
    graph.launch_nodes(**arguments, room="replay", recording=demo_path, rate=1000)
    graph.wait_until(lambda: any(state.fall_id for state in states))
    graph.wait_until(lambda: any(state.room == "live" for state in states))
    assert {(state.room, state.replay) for state in states} == {("live", False), ("replay", True)}
    assert {state.room for state in select_frame_states(states)} == {"replay"}

    states.clear()
    graph.start_node("player", {"recording": str(demo_path), "settle_s": 0.0})
    live_states = graph.wait_until(
        lambda: [state for state in select_frame_states(states) if state.room == "live"][2:]
    )
    assert all(state.replay for state in live_states)
