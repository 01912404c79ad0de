# @package _global_
# Does covering poses beat a uniform draw of the same number of images?
defaults:
  - _self_
  - /matchers: pixels
  - /dataset: cmu

trials: 20
qualities: [ORG]
galleries:
  policy: [uniform, balanced]
  depths: [4]
  identities: []

report:
  question: policies

analysis:
  calibration: {gallery: null}
  contrasts:
    - {name: balanced-uniform, metrics: [rank1]}
