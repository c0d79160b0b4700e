"""Lossless conversion between stage data and messages, so graph and offline results agree."""

from __future__ import annotations

import array
from typing import Any

import numpy as np

from actrec_ros import data, msg
from actrec_ros.messages import Origin, read_origin, set_fields, to_time_fields

_PIXEL_DTYPES = {data.Sensor.COLOR: "u1", data.Sensor.DEPTH: "<u2"}


def frame_info_to_message(frame_info: data.FrameInfo, origin: Origin, session: int) -> Any:
    return msg.Moment(
        stamp_ns=frame_info.stamp_ns,
        frame_id=origin.frame_id,
        room=origin.room,
        source=origin.source,
        sensor=frame_info.sensor.value,
        session=session,
        time=float(frame_info.time),
        width=frame_info.size[0],
        height=frame_info.size[1],
        monitoring=int(frame_info.monitoring),
        view_changed=bool(frame_info.view_changed),
        replay=bool(frame_info.is_replay),
        detector=int(frame_info.detector),
        camera_offset=array.array("d", frame_info.camera_offset or ()),
        rotation_deg=origin.rotation_deg,
        intrinsics=array.array("d", origin.intrinsics or ()),
    )


def frame_info_from_message(message: Any) -> data.FrameInfo:
    return data.FrameInfo(
        message.stamp_ns,
        message.time,
        data.Sensor(message.sensor),
        (message.width, message.height),
        data.Monitoring(message.monitoring),
        message.view_changed,
        message.replay,
        data.DetectorStatus(message.detector),
        tuple(message.camera_offset) or None,
    )


def origin_from_message(message: Any) -> Origin:
    return read_origin(message, message.frame_id)


def scene_to_message(scene: data.Scene, origin: Origin, session: int) -> Any:
    dtype = _PIXEL_DTYPES[scene.moment.sensor]
    people = [
        msg.Person(
            track=_track_to_message(person.track),
            rows=person.patch.shape[0],
            patch=_to_array("B", person.patch.astype(dtype, copy=False)),
            mask=_to_array("B", person.mask),
            patch_box=array.array("d", person.patch_box),
        )
        for person in scene.people
    ]
    return msg.Scene(moment=frame_info_to_message(scene.moment, origin, session), people=people)


def scene_from_message(message: Any) -> data.Scene:
    frame_info = frame_info_from_message(message.moment)
    people = tuple(
        data.PersonCrop(
            _track_from_message(person.track),
            np.frombuffer(person.patch, _PIXEL_DTYPES[frame_info.sensor]).reshape(person.rows, -1),
            np.frombuffer(person.mask, np.uint8).reshape(person.rows, -1),
            tuple(person.patch_box),
        )
        for person in message.people
    )
    return data.Scene(frame_info, people)


def features_to_message(features: data.SceneFeatures, frame_info_message: Any) -> Any:
    """`frame_info_message` is a msg.Moment, and is forwarded unchanged."""
    people = [
        msg.PersonFeatures(
            track=_track_to_message(person.track),
            body=_matrix_to_message(person.body),
            steps=[_matrix_to_message(step) for step in person.steps],
        )
        for person in features.people
    ]
    return msg.SceneFeatures(moment=frame_info_message, people=people)


def features_from_message(message: Any) -> data.SceneFeatures:
    people = tuple(
        data.PersonFeatures(
            _track_from_message(person.track),
            _matrix_from_message(person.body),
            tuple(map(_matrix_from_message, person.steps)),
        )
        for person in message.people
    )
    return data.SceneFeatures(frame_info_from_message(message.moment), people)


def image_to_message(image: data.Array, stamp_ns: int, frame_id: str) -> Any:
    """Convert an (H, W, 3) uint8 BGR, (H, W) uint8 gray or (H, W) uint16 millimeter image."""
    from cv_bridge import CvBridge

    encoding = "bgr8" if image.ndim == 3 else "mono8"
    if image.dtype == np.uint16:
        encoding = "passthrough"  # Yields 16UC1, which PyPI's cv_bridge rejects by name.
    header = {"stamp": to_time_fields(stamp_ns), "frame_id": frame_id}
    return set_fields(CvBridge().cv2_to_imgmsg(image, encoding), {"header": header})


def _track_to_message(track: data.Track) -> Any:
    return msg.Track(
        id=track.id,
        box=array.array("i", track.box),
        position=array.array("d", track.position or ()),
        extent=array.array("d", track.extent or ()),
        seen=bool(track.seen),
        ended=bool(track.ended),
        appearance=array.array("d", np.hstack(track.appearance) if track.appearance else ()),
    )


def _track_from_message(message: Any) -> data.Track:
    extent = data.Extent(*message.extent) if message.extent else None
    box, position = data.BoundingBox(*message.box), tuple(message.position) or None
    appearance = None
    if message.appearance:
        time, is_current, on_floor, *values = message.appearance
        postures, views = values[: len(data.POSTURES)], values[len(data.POSTURES) :]
        appearance = data.Appearance(time, bool(is_current), on_floor, (*postures,), (*views,))
    return data.Track(message.id, box, position, extent, message.seen, message.ended, appearance)


def _matrix_to_message(matrix: data.FeatureMatrix) -> Any:
    values = _to_array("f", matrix.astype(np.float32, copy=False))
    return msg.Rows(rows=matrix.shape[0], columns=matrix.shape[1], values=values)


def _matrix_from_message(message: Any) -> data.FeatureMatrix:
    return np.frombuffer(message.values, np.float32).reshape(message.rows, message.columns)


def _to_array(typecode: str, values: data.Array) -> array.array[Any]:
    """Message setters may validate every element of any type other than array.array."""
    return array.array(typecode, values.tobytes())
