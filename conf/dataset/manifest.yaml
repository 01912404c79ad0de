# A CSV or Parquet table with a row for each image, at dataset.path.
name: manifest
