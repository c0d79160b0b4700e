"""The checks that `CameraMonitor` combines, one per kind of camera fault."""
