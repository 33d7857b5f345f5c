"""Uploads releases to the Hugging Face Hub, and downloads them."""
