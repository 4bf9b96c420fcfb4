"""What each model and platform accepts."""
