"""What the kinds that edit an answer in place share: its sentences, words and values."""
