"""Offline data sets: `collecting` plays them, `episodes` has each one's file, and `for_minari` joins those."""
