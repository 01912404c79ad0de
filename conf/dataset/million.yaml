# The simulated data set at the size of `study=scale`.
name: simulated
identities: 1000000
