"""The `export` command."""

from rewardsmith.cli.releases import export

__all__ = ["export"]
