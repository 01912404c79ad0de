# @package _global_
# Score files below dataset.path. They fix the matchers and the one gallery, so there is nothing to draw.
dataset:
  name: scores
matchers:
  name: scores
  path: ${oc.select:dataset.path,null}
galleries:
  depths: all
  identities: []
trials: 1
analysis:
  calibration: {gallery: null}
