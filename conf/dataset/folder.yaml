# One subfolder of images for each identity, below dataset.path.
name: folder
