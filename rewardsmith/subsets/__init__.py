"""One module per subset: which candidates to ask for, and how to label and pick them."""
