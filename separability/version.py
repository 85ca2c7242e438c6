"""The release number, which certificates and result folders record."""

__version__ = "0.1.0"
