# Labeled Faces in the Wild, cut to a centre square: downloaded, or unpacked at dataset.path.
name: lfw
