"""The kinds of needle, a module each. `roster` lists them."""
