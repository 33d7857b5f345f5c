"""The filters that turn raw prompts into a pool worth building from."""
