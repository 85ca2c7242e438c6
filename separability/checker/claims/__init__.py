"""The check of each kind of claim. It raises `InvalidCertificate`, or says what it confirmed."""
