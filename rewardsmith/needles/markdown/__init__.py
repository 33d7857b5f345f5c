"""Finds the places in a Markdown answer where text can go in."""
