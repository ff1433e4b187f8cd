"""Files to typed rows, and predictions to files."""
