"""Files that releases stored, which every later one must open and resume."""
