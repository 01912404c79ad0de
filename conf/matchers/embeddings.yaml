# Vectors that were computed elsewhere: a folder for each matcher, below matchers.path.
name: embeddings
