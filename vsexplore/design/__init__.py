"""Choosing a release that the game passes. No search here adapts its rows to the attackers."""
