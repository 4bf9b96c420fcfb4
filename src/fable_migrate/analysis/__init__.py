"""What the scanned code does: its values, requests, replies and conversations."""
