"""What the full-batch solvers, L-BFGS and Levenberg-Marquardt, need of a network."""
