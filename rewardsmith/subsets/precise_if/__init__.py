"""The Precise IF subset, with the wordings of its constraints."""
