"""The `verify` command."""

from rewardsmith.cli.releases import verify

__all__ = ["verify"]
