"""The panels around the films."""
