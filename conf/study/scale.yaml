# @package _global_
# What becomes of MA recall and of thresholds as the gallery grows?
defaults:
  - _self_
  - /matchers: simulated
  - /dataset: million

trials: 1
dataset:
  min_images: 1
galleries:
  depths: []
  identities: log
  identity_depth: 1

report:
  question: size

analysis:
  calibration: {gallery: null}
  contrasts: [consensus-oracle, consensus-fixed]
