"""The Kalman filter, its smoother and its steady state."""
