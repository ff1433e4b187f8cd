"""Mini-batch gradient descent: the tape of a training step, and the loop that runs it."""
