-- One iteration of k-means for {{ k }} clusters, in the statements that kmeans-sql runs.
-- They read two tables of floats, and write nothing:
--     points ({{ xs | join(", ") }})
--     centers (cluster, {{ xs | join(", ") }}), with the clusters numbered from 1 to {{ k }}

-- 1. Assignment: each point with its nearest centre. The first centre within rounding error of
--    the least distance wins.
{{ assigned }};

-- 2. Update: each cluster's weight and mean. Put the means in centers and repeat, until no point
--    changes cluster.
{{ update }};

-- 3. If a cluster got no row in step 2, its centre moves to this point, the worst served.
{{ farthest }};
