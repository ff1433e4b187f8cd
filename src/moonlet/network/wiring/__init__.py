"""What training and prediction share: joining inputs and layers into steps for the tape."""
