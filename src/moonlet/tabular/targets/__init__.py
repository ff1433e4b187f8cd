"""What a fit does for special targets: wild values, skew, a trend in time, and a threshold."""
