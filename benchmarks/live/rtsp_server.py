"""Serves looping H.264 clips over RTSP on loopback, as IP cameras do. Run by `RtspServer`.

It needs the system's Python, with python3-gi and gir1.2-gst-rtsp-server-1.0.
usage: rtsp_server.py PORT PASSWORD NAME=CLIP.mp4 ...
"""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
gi.require_version("GstRtsp", "1.0")
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

USER = "viewer"


def read_clip(path: str) -> list[Gst.Sample]:
    """Return the encoded frames, with parameter sets before each keyframe."""
    pipeline = Gst.parse_launch(
        "filesrc name=file ! qtdemux ! h264parse config-interval=-1 "
        "! video/x-h264,stream-format=byte-stream,alignment=au ! appsink name=sink sync=false"
    )
    pipeline.get_by_name("file").set_property("location", path)
    pipeline.set_state(Gst.State.PLAYING)
    samples = list(iter(lambda: pipeline.get_by_name("sink").emit("pull-sample"), None))
    pipeline.set_state(Gst.State.NULL)
    return samples


def create_factory(path: str) -> GstRtspServer.RTSPMediaFactory:
    """Each connection gets the clip from its start."""
    samples = read_clip(path)
    period_ns = samples[1].get_buffer().pts - samples[0].get_buffer().pts

    def configure_media(_: object, media: GstRtspServer.RTSPMedia) -> None:
        source, indices = media.get_element().get_by_name("source"), iter(range(sys.maxsize))

        def push_frame(*_: object) -> None:
            index = next(indices)
            buffer = samples[index % len(samples)].get_buffer()
            buffer = Gst.Buffer.new_wrapped(buffer.extract_dup(0, buffer.get_size()))
            buffer.pts = buffer.dts = index * period_ns
            source.emit("push-buffer", buffer)

        source.set_property("caps", samples[0].get_caps())
        source.connect("need-data", push_frame)

    factory = GstRtspServer.RTSPMediaFactory()
    factory.set_launch("appsrc name=source format=time ! h264parse ! rtph264pay name=pay0 pt=96")
    factory.connect("media-configure", configure_media)
    role = f"{USER}, media.factory.access=true, media.factory.construct=true"
    factory.add_role_from_structure(Gst.Structure.from_string(role)[0])
    return factory


def main() -> None:
    port, password, *clips = sys.argv[1:]
    Gst.init(None)
    server, auth = (
        GstRtspServer.RTSPServer(address="127.0.0.1", service=port),
        GstRtspServer.RTSPAuth(),
    )
    token = GstRtspServer.RTSPToken()
    token.set_string("media.factory.role", USER)
    auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
    auth.add_digest(USER, password, token)
    server.set_auth(auth)
    for name, _, path in (clip.partition("=") for clip in clips):
        server.get_mount_points().add_factory(f"/{name}", create_factory(path))
    if not server.attach(None):
        sys.exit(f"port {port} is in use")
    print("ready", flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    main()
