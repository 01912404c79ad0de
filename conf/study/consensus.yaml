# @package _global_
# Is the probe's mate enrolled at all? Rank consensus against score thresholds.
defaults:
  - _self_
  - /matchers: simulated
  - /dataset: simulated

report:
  question: methods

analysis:
  contrasts:
    - consensus-oracle
    - consensus-fixed
    - consensus-gap
    - consensus-gap_oracle
    - consensus-fused
    - consensus-fused_oracle
    - consensus-vote
    - {name: consensus-matched, metrics: [dir]}
