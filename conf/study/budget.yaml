# @package _global_
# How does accuracy grow with the images enrolled for each person, under each policy?
defaults:
  - _self_
  - /matchers: pixels
  - /dataset: cmu

trials: 20
qualities: [ORG]
dataset:
  min_images: 7
galleries:
  policy: [uniform, recent, balanced, farthest]
  depths: [1, 2, 3, 4, 5, 6, 7]
  identities: []

report:
  question: depth

analysis:
  contrasts:
    - {name: balanced-uniform, metrics: [rank1]}
    - {name: farthest-uniform, metrics: [rank1]}
    - {name: farthest-balanced, metrics: [rank1]}
