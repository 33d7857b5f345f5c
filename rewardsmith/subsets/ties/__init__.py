"""The Ties subset, with its supplied and computed questions."""
