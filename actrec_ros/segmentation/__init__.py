"""Person segmentation and tracking: CameraMonitor → ForegroundSegmenter → Tracker."""
