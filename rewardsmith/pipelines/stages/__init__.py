"""The stages of a build, as one list."""
