# One matcher: the squared Euclidean distance between raw pixels.
name: pixels
