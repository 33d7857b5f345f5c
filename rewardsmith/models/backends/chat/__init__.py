"""Back ends that answer prompts."""
