# The checkpoints at matchers.path, loaded by your own matchers.factory.
name: python
