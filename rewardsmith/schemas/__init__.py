"""Records, the recipe and the manifest."""
