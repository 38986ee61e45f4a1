{# The weighted mean of the product of each pair of axes, measured from `mean`. #}
SELECT
{% for i, j in pairs %}
    SUM(w * ({{ xs[i] }} - {{ mean[i] | literal }}) * ({{ xs[j] }} - {{ mean[j] | literal }})) / SUM(w) AS v{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ points }} AS points
