"""The films on screen."""
