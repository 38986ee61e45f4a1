{# Statements end with a semicolon and a blank line. `prefix` is the schema and a dot, or empty. #}
CREATE TABLE {{ prefix }}kmeans_format (
    version INTEGER NOT NULL{{ sql.primary_key("version") }}
);

CREATE TABLE {{ prefix }}kmeans_models (
    model {{ dialect.name_type }} NOT NULL,
    definition {{ dialect.text_type }},
    features {{ dialect.text_type }},
    layout {{ dialect.text_type }},
    revision {{ dialect.name_type }},
    in_use INTEGER,
    fitted_rows BIGINT,
    fitted_at {{ dialect.time_type }}{{ sql.primary_key("model") }}
);

CREATE TABLE {{ prefix }}kmeans_clusters (
    model {{ dialect.name_type }} NOT NULL,
    cluster_id INTEGER NOT NULL,
    tie_order INTEGER NOT NULL,
    label {{ dialect.text_type }} NOT NULL{{ sql.primary_key("model, cluster_id") }}
);

CREATE TABLE {{ prefix }}kmeans_centers (
    model {{ dialect.name_type }} NOT NULL,
    cluster_id INTEGER NOT NULL,
    dimension INTEGER NOT NULL,
    coordinate {{ dialect.float_type }} NOT NULL{{ sql.primary_key("model, cluster_id, dimension") }}
);

CREATE TABLE {{ prefix }}kmeans_tables (
    table_schema {{ dialect.name_type }} NOT NULL,
    table_name {{ dialect.name_type }} NOT NULL,
    model {{ dialect.name_type }} NOT NULL,
    table_role {{ dialect.name_type }} NOT NULL,
    column_names {{ dialect.text_type }} NOT NULL{{ sql.primary_key("table_schema, table_name") }}
);

CREATE TABLE {{ prefix }}kmeans_runs (
    run_id {{ dialect.name_type }} NOT NULL,
    model {{ dialect.name_type }} NOT NULL,
    command {{ dialect.name_type }} NOT NULL,
    status {{ dialect.name_type }} NOT NULL,
    started_at {{ dialect.time_type }} NOT NULL,
    finished_at {{ dialect.time_type }},
    fitted_rows BIGINT,
    skipped_rows BIGINT,
    iterations INTEGER,
    converged INTEGER,
    sse {{ dialect.float_type }},
    moved_rows BIGINT,
    new_rows BIGINT,
    gone_rows BIGINT,
    message {{ dialect.text_type }}{{ sql.primary_key("run_id") }}
);

CREATE TABLE {{ prefix }}kmeans_run_clusters (
    run_id {{ dialect.name_type }} NOT NULL,
    cluster_id INTEGER NOT NULL,
    model {{ dialect.name_type }} NOT NULL,
    row_count BIGINT NOT NULL,
    sse {{ dialect.float_type }} NOT NULL,
    drift {{ dialect.float_type }}{{ sql.primary_key("run_id, cluster_id") }}
);

INSERT INTO {{ prefix }}kmeans_format (version) VALUES (1);
