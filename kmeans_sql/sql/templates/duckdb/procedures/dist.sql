-- The Euclidean distance between two points.
{% set floats = [] %}
{% for name in a %}{{ floats.append(name ~ "::DOUBLE") or "" }}{% endfor %}
CREATE OR REPLACE MACRO {{ qualified(dist) }}({{ (a + b) | join(", ") }}) AS
    {{ sql.distance(floats, b) }};

COMMENT ON MACRO {{ qualified(dist) }} IS {{ mark | literal }}
