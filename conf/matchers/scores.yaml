# The matchers of dataset=scores, which chooses them itself.
name: scores
