# MORPH, which is licensed: its CSV at dataset.path, and aligned crops below dataset.root.
name: morph
