"""The `push` command."""

from rewardsmith.cli.releases import push

__all__ = ["push"]
