"""From files and arrays to pixels: decoding, the range of values, and one inspection of every image."""
