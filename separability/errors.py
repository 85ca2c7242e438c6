"""The exceptions that users see."""


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the remedy."""


class InvalidCertificate(ValueError):
    """A certificate that does not prove its claim about this data."""
