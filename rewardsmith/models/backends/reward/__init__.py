"""Back ends that score replies."""
