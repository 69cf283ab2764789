"""Designs that tests of several folders share, with their results by arithmetic."""
