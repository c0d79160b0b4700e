"""Body motion from motion capture, keyframes and physics, all on one skeleton."""
