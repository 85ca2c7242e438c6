"""Questions beyond two-class separability, each reduced to proved verdicts."""
