"""Code that says whether a reply is right, wrong or unknown."""
