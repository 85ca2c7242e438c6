"""What every part uses: time limits, files, validation, text and figures."""
