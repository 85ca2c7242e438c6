"""All that the solver and the checker share: claims, their evidence, and their JSON.

Everything here loads with the standard library alone. Start at `certificate.py`.
"""
