"""The backend of a language tutor's chat page."""
