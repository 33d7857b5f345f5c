"""Finding eval items inside prompts."""
