# What every study starts from. Keys that are not here have their default in the schema, runner/config.py.
defaults:
  - _self_
  - executor: local
  - study: consensus

# The probe qualities that `qualities` can name. `steps` are functions of tasks/degradations.py, and
# `severity` is what stands for them in simulated matchers.
quality:
  ORG: {}
  MS-B: {steps: [{name: blur, sigma: 4}], severity: 1.6}
  MS-R: {steps: [{name: resolution, size: 18}], severity: 1.6}
  HS-R: {steps: [{name: resolution, size: 14}], severity: 3.0}
  JPEG: {steps: [{name: jpeg, quality: 10}]}
  NOISE: {steps: [{name: noise, sigma: 20}]}
  CCTV: {steps: [{name: resolution, size: 28}, {name: noise, sigma: 8}, {name: jpeg, quality: 30}]}
  MIXED: {mix: [ORG, MS-B, MS-R, HS-R]}

analysis:
  # The methods of the `recall` table. Each names a function of analysis/rules.py, and gives its options.
  method:
    consensus: {name: consensus}
    oracle: {name: score, fit: scenario}
    oracle_maxacc: {name: score, fit: scenario, criterion: accuracy}
    fixed: {name: score, fit: calibration}
    gap: {name: gap, fit: calibration}
    gap_oracle: {name: gap, fit: scenario}
    fused: {name: fused, fit: calibration}
    fused_oracle: {name: fused, fit: scenario}
    vote: {name: vote}
    matched: {name: score, fit: scenario, criterion: matched}
