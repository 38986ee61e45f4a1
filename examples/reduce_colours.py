"""Reduce an image to 16 colours: each pixel is a row, and each centre a colour.

python examples/reduce_colours.py photo.jpg reduced.png
"""

import sys

import duckdb
import numpy as np
import pandas as pd
from PIL import Image, ImageOps

import kmeans_sql

if len(sys.argv) != 3:
    sys.exit(__doc__)
photo = ImageOps.exif_transpose(Image.open(sys.argv[1])).convert("RGB")
pixels = pd.DataFrame(np.asarray(photo).reshape(-1, 3), columns=["red", "green", "blue"])

connection = duckdb.connect()
connection.register("pixels", pixels.reset_index(names="pixel"))
with kmeans_sql.connect(connection) as db:
    # The three channels share one unit, so they are not scaled.
    result = db.run("pixels", ["red", "green", "blue"], k=16, key="pixel", scale="none")

indexes = connection.sql("SELECT cluster_id - 1 AS i FROM pixels_clusters ORDER BY pixel").df()
reduced = Image.frombytes("P", photo.size, indexes["i"].to_numpy("uint8").tobytes())
reduced.putpalette([round(value) for c in result.clusters for value in c.center.values()])
reduced.save(sys.argv[2])
print(f"Wrote {sys.argv[2]}: {result.rows:,} pixels in {result.k} colours")
