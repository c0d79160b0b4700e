"""Accuracy and speed benchmarks, with library thread pools limited as in the nodes."""

from actrec_ros.threads import use_one_thread

use_one_thread()
