# The ORL faces: downloaded, or unpacked at dataset.path.
name: orl
