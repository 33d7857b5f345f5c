"""Text utilities: tokens, sentences, hashing, numbers, dates, and checks on a reply's form."""
