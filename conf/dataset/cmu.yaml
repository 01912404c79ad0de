# CMU Face Images, with pose and expression: downloaded, or unpacked at dataset.path.
name: cmu
