"""`separability verify`: the command, its wording, its records and its picture."""

from separability.cli.verify.command import verify

__all__ = ["verify"]
